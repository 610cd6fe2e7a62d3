/* Runs a model on arrays that the host writes: predicting, and training on one batch. Their
 * programs are kept, so that a loop of such calls compiles only once. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "model/dataset.h"
#include "model/model.h"

static bool same_step(const step_spec *a, const step_spec *b) {
    return a->mode == b->mode && a->batch_size == b->batch_size && a->x_dtype == b->x_dtype &&
           a->y_dtype == b->y_dtype;
}

static berth_status make_step(berth_model *model, step_spec spec, step *made) {
    /* A smaller batch follows a larger one, so that the weights do not move back and forth. */
    for (size_t i = 0; i < CACHED_STEPS; i++) {
        const step *other = &model->cached_steps[i];
        if (other->program != NULL && other->spec.mode == spec.mode &&
            other->spec.batch_size > spec.batch_size) {
            spec.home = &other->program->plan.home;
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
    step *cache = model->cached_steps;
    size_t index = 0;
    while (index < CACHED_STEPS &&
           (cache[index].program == NULL || !same_step(&cache[index].spec, &spec))) {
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

/* Writes a batch of an array's samples, starting at `first`. */
static berth_status write_samples(const step *self, const berth_tensor *input,
                                  const berth_array *array, int64_t first) {
    int64_t bytes = type_bytes(&input->type);
    const char *data = (const char *)array->data + first * (bytes / self->spec.batch_size);
    return berth_program_write(self->program, input, data, (size_t)bytes);
}

berth_status berth_model_train_on_batch(berth_model *model, const berth_array *x,
                                        const berth_array *y, const berth_scores **scores) {
    TRY(bt_model_check(model, true));
    TRY(bt_array_pair_check(x, y, &model->context->error));
    TRY(bt_check_inputs(model, x, "x"));
    TRY(bt_check_targets(model, y, "y"));
    step_spec spec = {STEP_TRAIN, "train_on_batch", x->shape.dims[0], .x_dtype = x->dtype,
                      .y_dtype = y->dtype};
    const step *self = NULL;
    TRY(find_step(model, spec, &self));
    TRY(write_samples(self, self->x, x, 0));
    TRY(write_samples(self, self->y, y, 0));
    bt_model_clear_scores(model);
    TRY(berth_program_run(self->program, 1));
    if (scores != NULL) {
        TRY(bt_model_read_scores(model, spec.batch_size, false, &model->latest_scores));
        *scores = &model->latest_scores.view;
    }
    return BERTH_OK;
}

berth_status berth_model_predict(berth_model *model, const berth_array *x, int64_t batch_size,
                                 float *outputs, size_t bytes) {
    TRY(bt_model_check(model, false));
    REQUIRE(model->context, outputs);
    bt_error *error = &model->context->error;
    TRY(bt_array_check(x, "x", error));
    TRY(bt_check_batch_size(model, batch_size));
    TRY(bt_check_inputs(model, x, "x"));
    int64_t rows = x->shape.dims[0];
    berth_shape output = berth_model_output_shape(model);
    int64_t width = berth_shape_count(output);
    size_t row_bytes = (size_t)width * sizeof(float);
    if (bytes % row_bytes != 0 || bytes / row_bytes != (size_t)rows) {
        return FAIL_ARGUMENT(error, "%" PRId64 " outputs of %s floats take %.0f bytes, not %zu",
                             rows, bt_shape_text(&output).text, (double)rows * (double)row_bytes,
                             bytes);
    }
    for (int64_t first = 0; first < rows; first += batch_size) {
        step_spec spec = {STEP_PREDICT, "predict", min_of(batch_size, rows - first),
                          .x_dtype = x->dtype};
        const step *self = NULL;
        TRY(find_step(model, spec, &self));
        TRY(write_samples(self, self->x, x, first));
        TRY(berth_program_run(self->program, 1));
        TRY(berth_program_read(self->program, self->output, outputs + first * width,
                               (size_t)spec.batch_size * row_bytes));
    }
    return BERTH_OK;
}
