/* Checks samples against a model, before any work starts. */
#include <inttypes.h>
#include <math.h>

#include "model/model.h"
#include "model/training/samples.h"

#define FAIL_DATA(model, ...) FAIL(&(model)->context->error, BERTH_ERROR_DATA, __VA_ARGS__)

berth_status bt_check_batch_size(const berth_model *model, int64_t batch_size) {
    if (batch_size < 1 || batch_size > INT32_MAX) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the batch size is %" PRId64 ", but must be from 1 to %d", batch_size,
                             INT32_MAX);
    }
    return BERTH_OK;
}

static berth_shape without_ones(const berth_shape *shape) {
    berth_shape result = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] != 1) {
            result.dims[result.rank++] = shape->dims[axis];
        }
    }
    return result;
}

/* Equal counts are not enough: 3x32x32 would pass for 32x32x3, and train badly in silence. */
static bool sample_fits(const berth_shape *sample, const berth_shape *wanted) {
    berth_shape a = without_ones(sample);
    berth_shape b = without_ones(wanted);
    return bt_shape_equal(&a, &b) ||
           ((a.rank == 1 || b.rank == 1) && berth_shape_count(a) == berth_shape_count(b));
}

static double element(const berth_array *array, int64_t index) {
    if (array->dtype == BERTH_UINT8) {
        return ((const uint8_t *)array->data)[index];
    }
    if (array->dtype == BERTH_INT32) {
        return ((const int32_t *)array->data)[index];
    }
    return ((const float *)array->data)[index];
}

/* `noun` is what an element is, and `things` what there are `limit` of. */
static berth_status check_numbers(const berth_model *model, const berth_array *array,
                                  const char *name, int64_t limit, const char *noun,
                                  const char *things) {
    int64_t count = array->data == NULL ? 0 : berth_shape_count(array->shape);
    for (int64_t i = 0; i < count; i++) {
        double value = element(array, i);
        if (!(value >= 0 && value < (double)limit && value == floor(value))) {
            return FAIL_DATA(model,
                             "sample %" PRId64 " of %s has the %s %.10g, but the model has %" PRId64
                             " %s, so %ss are whole numbers from 0 to %" PRId64,
                             i / (count / array->shape.dims[0]), name, noun, value, limit, things,
                             noun, limit - 1);
        }
    }
    return BERTH_OK;
}

static berth_status check_input(berth_model *model, const berth_samples *samples, size_t index,
                                const char *prefix) {
    const model_input *input = &model->inputs.items[index];
    const berth_array *x = &samples->inputs[index];
    berth_shape sample = bt_shape_drop(&x->shape, 0, 1);
    if (!sample_fits(&sample, &input->value->shape)) {
        return FAIL_DATA(model, "each sample of %s is %s, but the model takes %s at %s",
                         bt_column_name(samples, index, prefix).text, bt_shape_text(&sample).text,
                         bt_shape_text(&input->value->shape).text,
                         berth_model_input_name(model, index));
    }
    if (input->id_limit > 0) {
        return check_numbers(model, x, bt_column_name(samples, index, prefix).text, input->id_limit,
                             "id", "embeddings");
    }
    if (x->dtype == BERTH_UINT8 && !input->scaled && bt_model_given_scale(model, index) == 0 &&
        !model->warned_of_bytes) {
        model->warned_of_bytes = true;
        bt_context_log(
            model->context, BERTH_LOG_WARNING,
            "%s holds bytes and nothing scales them; images usually need an input scale of 1/255",
            bt_column_name(samples, index, prefix).text);
    }
    return BERTH_OK;
}

berth_status bt_check_inputs(berth_model *model, const berth_samples *samples, const char *prefix) {
    if (samples->input_count != model->inputs.count) {
        return FAIL_DATA(model, "the model has %zu input%s, but the data has %zu",
                         model->inputs.count, model->inputs.count == 1 ? "" : "s",
                         samples->input_count);
    }
    for (size_t i = 0; i < samples->input_count; i++) {
        TRY(check_input(model, samples, i, prefix));
    }
    return BERTH_OK;
}

static berth_status check_target(const berth_model *model, size_t output, const berth_array *y,
                                 const char *name) {
    const output_goals *goals = &model->scores.outputs[output];
    const berth_shape *shape = &model->outputs.items[output]->shape;
    berth_shape sample = bt_shape_drop(&y->shape, 0, 1);
    berth_shape wanted = bt_target_shape(model, output);
    bool classes = goals->targets == TARGET_CLASSES;
    if (!sample_fits(&sample, &wanted)) {
        bool one_hot = goals->view.loss != NULL && objective_of(goals->view.loss)->compares_classes;
        const char *form = one_hot ? " one-hot values; for class numbers use "
                                     "sparse_categorical_crossentropy"
                                   : " values";
        return FAIL_DATA(
            model,
            "each target in %s has the shape %s, but for an output of shape %s, %s needs %s%s",
            name, bt_shape_text(&sample).text, bt_shape_text(shape).text,
            goals->view.loss != NULL ? goals->view.loss->class->short_name : "its metric",
            classes && wanted.rank == 0 ? "one" : bt_shape_text(&wanted).text,
            classes ? " class number for each sample, not one-hot rows" : form);
    }
    return classes ? check_numbers(model, y, name, shape->dims[shape->rank - 1], "label", "classes")
                   : BERTH_OK;
}

static berth_status check_weights(const berth_model *model, size_t output,
                                  const berth_array *weights, const char *name) {
    const berth_shape *shape = &model->outputs.items[output]->shape;
    berth_shape sample = bt_shape_drop(&weights->shape, 0, 1);
    berth_shape places =
        shape->rank == 0 ? *shape : bt_shape_drop(shape, shape->rank - 1, shape->rank);
    if (berth_shape_count(sample) != 1 && !sample_fits(&sample, &places)) {
        return FAIL_DATA(model,
                         "each sample of %s is %s, but an output of shape %s takes one weight, or "
                         "one for each place apart from its last axis",
                         name, bt_shape_text(&sample).text, bt_shape_text(shape).text);
    }
    return BERTH_OK;
}

static berth_status check_targets(const berth_model *model, const berth_samples *samples,
                                  const char *prefix) {
    size_t wanted = model->scores.target_count;
    if (samples->target_count != wanted) {
        return FAIL_DATA(model, "the model scores %zu output%s, but the data has targets for %zu",
                         wanted, wanted == 1 ? "" : "s", samples->target_count);
    }
    if (samples->weight_count > 1 && samples->weight_count != wanted) {
        return FAIL_DATA(model, "the data has %zu arrays of sample weights for %zu of targets",
                         samples->weight_count, wanted);
    }
    size_t target = 0;
    for (size_t o = 0; o < model->outputs.count; o++) {
        if (!model->scores.outputs[o].scored) {
            continue;
        }
        size_t column = samples->input_count + target;
        TRY(check_target(model, o, bt_column(samples, column),
                         bt_column_name(samples, column, prefix).text));
        if (samples->weight_count > 0) {
            column = samples->input_count + wanted + target % samples->weight_count;
            TRY(check_weights(model, o, bt_column(samples, column),
                              bt_column_name(samples, column, prefix).text));
        }
        target++;
    }
    return BERTH_OK;
}

static berth_status check_class_weights(const berth_model *model, const berth_samples *samples,
                                        const double *weights, size_t count) {
    bt_error *error = &model->context->error;
    if (model->outputs.count > 1 || samples->weight_count > 0) {
        return FAIL_ARGUMENT(
            error, "class weights need a model with one output, and data without sample weights");
    }
    const berth_shape *shape = &model->outputs.items[0]->shape;
    int64_t width = shape->rank == 0 ? 1 : shape->dims[shape->rank - 1];
    int64_t classes = width == 1 ? 2 : width;
    if (weights == NULL || count != (size_t)classes) {
        return FAIL_ARGUMENT(error,
                             "the model has %" PRId64 " classes, but there are %zu class weights",
                             classes, weights == NULL ? 0 : count);
    }
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(weights[i]) < 1e38)) {
            return FAIL_ARGUMENT(error, "the weight of class %zu is %g", i, weights[i]);
        }
    }
    return width > 1 ? BERTH_OK
                     : check_numbers(model, &samples->targets[0], "y", classes, "label", "classes");
}

berth_status bt_check_samples(berth_model *model, const berth_samples *samples, const char *prefix,
                              const double *class_weights, size_t class_count) {
    TRY(bt_check_inputs(model, samples, prefix));
    TRY(check_targets(model, samples, prefix));
    if (class_weights == NULL && class_count == 0) {
        return BERTH_OK;
    }
    return check_class_weights(model, samples, class_weights, class_count);
}
