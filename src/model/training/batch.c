/* Runs a model on arrays that the host writes: predicting, and training on one batch. Their
 * programs are kept, so that a loop of such calls compiles only once. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "model/model.h"
#include "model/training/samples.h"

/* A prediction is placed for as many batches as have come since training, so that one between two
 * training steps stays with the weights. It is placed again once there are so many times more. */
enum { OUTGROWN = 16 };

void bt_model_note_training(berth_model *model, const device *home) {
    model->predicted_batches = 0;
    for (size_t i = 0; i < CACHED_STEPS; i++) {
        step *cached = &model->cached_steps[i];
        if (cached->program != NULL && cached->spec.mode == STEP_PREDICT &&
            cached->program->plan.home.device != home) {
            bt_step_free(cached);
        }
    }
}

static bool serves(const step *cached, const step_spec *spec) {
    if (cached->program == NULL || cached->spec.mode != spec->mode ||
        cached->spec.batch_size != spec->batch_size ||
        cached->column_count != column_count(spec->samples)) {
        return false;
    }
    if (!cached->program->plan.suits_any_length && spec->steps > OUTGROWN * cached->spec.steps) {
        return false;
    }
    for (size_t c = 0; c < cached->column_count; c++) {
        const berth_array *array = bt_column(spec->samples, c);
        const tensor_type *type = &cached->columns[c]->type;
        if (array->dtype != type->dtype ||
            bt_shape_product(&array->shape, 1, array->shape.rank) * spec->batch_size !=
                type_count(type)) {
            return false;
        }
    }
    return true;
}

static berth_status make_step(berth_model *model, step_spec spec, step *made) {
    /* A smaller training batch follows a larger one, so that the weights do not move back and
     * forth. */
    for (size_t i = 0; i < CACHED_STEPS; i++) {
        const step *other = &model->cached_steps[i];
        if (other->program != NULL && spec.mode == STEP_TRAIN && other->spec.mode == STEP_TRAIN &&
            other->spec.batch_size > spec.batch_size) {
            spec.leader = &other->program->plan;
        }
    }
    berth_status status = bt_step_create(model, spec, made);
    if (status != BERTH_OK) {
        bt_step_free(made);
    }
    return status;
}

/* Finds or makes a step, and moves it to the front of the cache. */
static berth_status find_step(berth_model *model, step_spec spec, const step **found) {
    uint64_t revision = bt_model_revision(model);
    if (revision != model->cached_revision) {
        bt_model_drop_steps(model);
        model->cached_revision = revision;
    }
    step *cache = model->cached_steps;
    size_t index = 0;
    while (index < CACHED_STEPS && !serves(&cache[index], &spec)) {
        index++;
    }
    step wanted;
    if (index == CACHED_STEPS) {
        TRY(make_step(model, spec, &wanted));
        bt_step_free(&cache[--index]);
    } else {
        wanted = cache[index];
    }
    memmove(&cache[1], &cache[0], index * sizeof *cache);
    cache[0] = wanted;
    *found = &cache[0];
    return BERTH_OK;
}

/* Queues one step on a batch of the samples, starting at `first`. */
static berth_status run_batch(berth_model *model, step_spec spec, int64_t first, const step **ran) {
    TRY(find_step(model, spec, ran));
    TRY(spec.mode == STEP_TRAIN ? bt_model_begin_training(model) : BERTH_OK);
    TRY(bt_step_write(*ran, spec.samples, first));
    return berth_program_run((*ran)->program, 1);
}

berth_status berth_model_train_on_samples(berth_model *model, const berth_samples *samples,
                                          const berth_scores **scores) {
    TRY(bt_model_check(model, STEP_TRAIN));
    berth_samples batch;
    TRY(bt_samples_read(&batch, samples, &model->context->error));
    TRY(bt_check_inputs(model, &batch, ""));
    TRY(bt_check_targets(model, &batch, ""));
    bt_scores_clear(&model->scores);
    step_spec spec = {STEP_TRAIN, "train_on_batch", sample_count(&batch), .samples = &batch};
    const step *ran = NULL;
    TRY(run_batch(model, spec, 0, &ran));
    bt_model_note_training(model, ran->program->plan.home.device);
    if (scores != NULL) {
        TRY(bt_scores_read(&model->scores, spec.batch_size, model->scores.values));
        *scores = &model->scores.latest;
    }
    return BERTH_OK;
}

berth_status berth_model_train_on_batch(berth_model *model, const berth_array *x,
                                        const berth_array *y, const berth_scores **scores) {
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
        const berth_shape *shape = &model->outputs.items[o]->shape;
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

berth_status berth_model_predict_many(berth_model *model, const berth_array *inputs,
                                      size_t input_count, int64_t batch_size,
                                      const berth_predictions *outputs, size_t output_count) {
    TRY(bt_model_check(model, STEP_PREDICT));
    berth_samples x;
    TRY(bt_samples_read(&x, &(berth_samples){sizeof x, input_count, .inputs = inputs},
                        &model->context->error));
    TRY(bt_check_batch_size(model, batch_size));
    TRY(bt_check_inputs(model, &x, ""));
    int64_t rows = sample_count(&x);
    TRY(check_room(model, rows, outputs, output_count));
    model->predicted_batches += divide_up(rows, batch_size);
    const step *ran = NULL;
    for (int64_t first = 0; first < rows; first += batch_size) {
        step_spec spec = {STEP_PREDICT,
                          "predict",
                          min_of(batch_size, rows - first),
                          .samples = &x,
                          .leader = ran == NULL ? NULL : &ran->program->plan,
                          .steps = model->predicted_batches,
                          .runs = (rows - first) / batch_size};
        TRY(run_batch(model, spec, first, &ran));
        for (size_t o = 0; o < output_count; o++) {
            const berth_tensor *output = ran->outputs[o];
            float *place =
                outputs[o].values + first * (type_count(&output->type) / spec.batch_size);
            TRY(berth_program_read(ran->program, output, place, (size_t)type_bytes(&output->type)));
        }
    }
    return BERTH_OK;
}

berth_status berth_model_predict(berth_model *model, const berth_array *x, int64_t batch_size,
                                 float *outputs, size_t bytes) {
    return berth_model_predict_many(model, x, 1, batch_size, &(berth_predictions){outputs, bytes},
                                    1);
}
