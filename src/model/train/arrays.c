/* Runs a model on arrays that the host writes: predicting, and training on one batch. Their
 * programs are kept, so that a loop of such calls compiles only once. */
#include "model/train/arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/options.h"
#include "model/data/samples.h"
#include "model/network/states.h"
#include "model/train/compiled_job.h"

/* A prediction is placed for as many batches as have come since training, so that one between two
 * training steps stays with the weights. It is placed again once there are so many times more. */
enum { OUTGROWN = 16 };

/* The steps that ran last. */
static const compiled_job *latest_job(const berth_model *model) {
    return trainer_of(model)->programs.entries[0].programs;
}

void bt_model_note_training(berth_model *model, const device *where) {
    program_cache *cache = &trainer_of(model)->programs;
    trainer_of(model)->predicted_batches = 0;
    for (size_t i = cache->count; i-- > 0;) {
        if (cache->entries[i].key.mode == STEP_PREDICT &&
            default_device(job_plan(cache->entries[i].programs)) != where) {
            bt_program_cache_remove(cache, i);
        }
    }
}

static bool is_outgrown(const compiled_job *cached, const model_job *job) {
    return !placement_suits_any_length(&job_plan(cached)->placement) &&
           job->steps > OUTGROWN * cached->strategy.placing.steps;
}

/* A smaller training batch follows a larger one, so that the weights do not move back and forth. */
static const plan *find_larger_training(const berth_model *model, int64_t batch_size) {
    const program_cache *cache = &trainer_of(model)->programs;
    const plan *found = NULL;
    for (size_t i = 0; i < cache->count; i++) {
        const compiled_job *other = cache->entries[i].programs;
        if (other->batches[FULL_BATCH].size > batch_size &&
            cache->entries[i].key.mode == STEP_TRAIN) {
            found = job_plan(other);
        }
    }
    return found;
}

static void destroy_job(void *compiled) {
    bt_compiled_job_free(compiled);
    free(compiled);
}

/* Takes the key's columns if it succeeds. */
static berth_status add_batch(model_job job, program_key *key) {
    compiled_job *compiled = calloc(1, sizeof *compiled);
    if (compiled == NULL) {
        return FAIL_MEMORY(&job.model->context->error);
    }
    if (job.step.mode == STEP_TRAIN) {
        job.follows = find_larger_training(job.model, job.step.batch_size);
    }
    berth_status status = bt_job_compile(&job, compiled);
    if (status != BERTH_OK) {
        destroy_job(compiled);
        return status;
    }
    cache_entry entry = {*key, compiled, destroy_job};
    const plan *layout = job_plan(compiled);
    for (size_t i = 0; i < layout->arenas.count; i++) {
        entry.bytes += layout->arenas.items[i].bytes;
    }
    bt_program_cache_add(&trainer_of(job.model)->programs, entry);
    key->columns = NULL;
    return BERTH_OK;
}

/* Finds or makes a batch's steps, which become the latest. */
static berth_status find_batch(const model_job *job) {
    berth_model *model = job->model;
    const step_spec spec = job->step;
    model_trainer *trainer = trainer_of(model);
    uint64_t revision = bt_model_revision(model);
    if (revision != trainer->cached_revision) {
        bt_model_drop_programs(model);
        trainer->cached_revision = revision;
    }
    size_t count = column_count(spec.samples);
    program_key key = {spec.mode, count, calloc(count, sizeof *key.columns)};
    if (key.columns == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    for (size_t c = 0; c < count; c++) {
        berth_array batch = bt_array_rows(bt_column(spec.samples, c), 0, spec.batch_size);
        key.columns[c] = (tensor_type){batch.dtype, batch.shape};
    }
    const compiled_job *found = bt_program_cache_find(&trainer->programs, &key);
    berth_status status =
        found != NULL && !is_outgrown(found, job) ? BERTH_OK : add_batch(*job, &key);
    free(key.columns);
    return status;
}

/* Where predictions go. A training step has none. */
typedef struct {
    const berth_predictions *items;
    size_t count;
} output_room;

static berth_status read_outputs(batch_part part, int64_t first, output_room outputs) {
    for (size_t o = 0; part.count > 0 && o < outputs.count; o++) {
        const berth_tensor *output = part.step->outputs[o];
        float *rows = outputs.items[o].values + first * (type_count(&output->type) / part.count);
        TRY(berth_program_read(part.step->program, output, rows,
                               (size_t)type_bytes(&output->type)));
    }
    return BERTH_OK;
}

static berth_status run_parts(const berth_model *model, const berth_samples *samples, int64_t first,
                              output_room outputs) {
    batch_part part;
    for (int64_t i = 0; (part = bt_batch_part(latest_job(model)->batches, i)).step != NULL; i++) {
        TRY(bt_step_write(part.step, samples, first + part.first));
        TRY(berth_program_run(part.step->program, 1));
        TRY(read_outputs(part, first + part.first, outputs));
    }
    return BERTH_OK;
}

/* Runs a batch of the samples, starting at `first`, and leaves its steps first in the cache. */
static berth_status run_batch(const model_job *job, int64_t first, output_room outputs) {
    berth_model *model = job->model;
    TRY(find_batch(job));
    TRY(job->step.mode == STEP_TRAIN ? bt_model_begin_training(model) : BERTH_OK);
    berth_status status = run_parts(model, job->step.samples, first, outputs);
    if (status != BERTH_OK) {
        bt_model_drop_programs(model); /* They may hold the sums of half a batch. */
    }
    return status;
}

berth_status berth_model_train_on_samples(berth_model *model, const berth_samples *samples,
                                          const berth_scores **scores) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_TRAIN));
    if (bt_model_ranks(model) != NULL) {
        return FAIL(&model->context->error, BERTH_ERROR_UNSUPPORTED,
                    "several ranks train only by berth_model_fit(), which checks that they agree");
    }
    TRY(bt_model_check_weights(model, true));
    bt_scores_renew(&trainer_of(model)->scores);
    berth_samples batch;
    TRY(bt_samples_read(&batch, samples, &model->context->error));
    TRY(bt_check_samples(model, &batch, "", NULL, 0));
    TRY(bt_model_check_batches(model, sample_count(&batch), sample_count(&batch)));
    bt_scores_clear(&trainer_of(model)->scores);
    trainer_of(model)->bookmark.size = 0;
    bt_model_drop_kept_states(model);
    step_spec spec = {STEP_TRAIN, "train_on_batch", sample_count(&batch), .samples = &batch};
    TRY(run_batch(&(model_job){model, spec}, 0, (output_room){0}));
    bt_model_note_training(model, default_device(job_plan(latest_job(model))));
    if (scores != NULL) {
        TRY(bt_scores_read(&trainer_of(model)->scores, spec.batch_size,
                           trainer_of(model)->scores.values));
        return bt_model_hand_out_scores(model, scores);
    }
    return BERTH_OK;
}

berth_status berth_model_train_on_batch(berth_model *model, const berth_array *x,
                                        const berth_array *y, const berth_scores **scores) {
    HOLD(CONTEXT_OF(model));
    berth_samples samples = bt_samples_of(x, y);
    return berth_model_train_on_samples(model, &samples, scores);
}

static berth_status check_room(const berth_model *model, int64_t rows,
                               const berth_predictions *outputs, size_t count) {
    bt_error *error = &model->context->error;
    if (outputs == NULL || count != model->outputs.count) {
        return FAIL_ARGUMENT(error, "the model has %zu outputs, but there is room for %zu",
                             model->outputs.count, outputs == NULL ? 0 : count);
    }
    for (size_t o = 0; o < count; o++) {
        const berth_shape *shape = &model->outputs.items[o]->sized;
        size_t row_bytes = (size_t)berth_shape_count(*shape) * sizeof(float);
        size_t bytes = outputs[o].values == NULL ? 0 : outputs[o].bytes;
        if (bytes % row_bytes != 0 || bytes / row_bytes != (size_t)rows) {
            return FAIL_ARGUMENT(error, "%" PRId64 " outputs of %s floats take %.0f bytes, not %zu",
                                 rows, bt_shape_text(shape).text, (double)rows * (double)row_bytes,
                                 bytes);
        }
    }
    return BERTH_OK;
}

berth_status berth_model_predict_on_samples(berth_model *model, const berth_samples *samples,
                                            int64_t batch_size, const berth_predictions *outputs,
                                            size_t output_count) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_PREDICT));
    TRY(bt_model_check_weights(model, false));
    REQUIRE(model->context, samples);
    berth_samples given = berth_samples_defaults();
    TRY(bt_options_read(&given, sizeof given, samples, &model->context->error));
    berth_samples x;
    TRY(bt_samples_read(&x, &(berth_samples){sizeof x, given.input_count, .inputs = given.inputs},
                        &model->context->error));
    TRY(bt_check_batch_size(model, batch_size));
    TRY(bt_check_inputs(model, &x, ""));
    int64_t rows = sample_count(&x);
    TRY(bt_model_check_batches(model, rows, min_of(batch_size, rows)));
    TRY(check_room(model, rows, outputs, output_count));
    trainer_of(model)->predicted_batches += divide_up(rows, batch_size);
    for (int64_t first = 0; first < rows; first += batch_size) {
        model_job job = {model,
                         {STEP_PREDICT, "predict", min_of(batch_size, rows - first), .samples = &x},
                         .follows = first == 0 ? NULL : job_plan(latest_job(model)),
                         .steps = trainer_of(model)->predicted_batches,
                         .sure_runs = (rows - first) / batch_size};
        TRY(run_batch(&job, first, (output_room){outputs, output_count}));
    }
    return BERTH_OK;
}

berth_status berth_model_predict(berth_model *model, const berth_array *x, int64_t batch_size,
                                 float *outputs, size_t bytes) {
    HOLD(CONTEXT_OF(model));
    const berth_samples samples = {sizeof samples, 1, .inputs = x};
    return berth_model_predict_on_samples(model, &samples, batch_size,
                                          &(berth_predictions){outputs, bytes}, 1);
}
