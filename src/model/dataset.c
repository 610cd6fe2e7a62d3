/* Wraps the application's arrays as a data set, and checks arrays against a model. */
#include "model/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/model.h"

berth_status bt_array_check(const berth_array *array, const char *name, bt_error *error) {
    if (array == NULL || array->data == NULL) {
        return FAIL_ARGUMENT(error, "%s is NULL or has no data", name);
    }
    berth_status status = bt_type_check(&(tensor_type){array->dtype, array->shape}, error);
    if (status != BERTH_OK) {
        bt_error_prefix(error, "%s", name);
        return status;
    }
    if (array->shape.rank == 0 || array->shape.dims[0] > INT32_MAX) {
        return FAIL_ARGUMENT(error, "%s is %s, but needs a first axis of 1 to %d samples", name,
                             bt_shape_text(&array->shape).text, INT32_MAX);
    }
    if ((uintptr_t)array->data % berth_dtype_size(array->dtype) != 0) {
        return FAIL_ARGUMENT(error, "%s is not aligned for %s", name,
                             berth_dtype_name(array->dtype));
    }
    return BERTH_OK;
}

berth_status bt_array_pair_check(const berth_array *x, const berth_array *y, bt_error *error) {
    TRY(bt_array_check(x, "x", error));
    TRY(bt_array_check(y, "y", error));
    if (x->shape.dims[0] != y->shape.dims[0]) {
        return FAIL(error, BERTH_ERROR_DATA, "x has %" PRId64 " samples, but y has %" PRId64,
                    x->shape.dims[0], y->shape.dims[0]);
    }
    return BERTH_OK;
}

static berth_status borrow(berth_context *context, const char *prefix, char letter,
                           const berth_array *array, berth_variable **variable) {
    short_text name;
    snprintf(name.text, sizeof name.text, "%.180s%c", prefix == NULL ? "" : prefix, letter);
    return bt_variable_borrow(context, name.text, array, variable);
}

berth_status berth_dataset_create(berth_context *context, const char *name, const berth_array *x,
                                  const berth_array *y, berth_dataset **dataset) {
    REQUIRE(context, dataset);
    *dataset = NULL;
    TRY(bt_array_pair_check(x, y, &context->error));
    berth_dataset *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    *made = (berth_dataset){.context = context, .x = *x, .y = *y};
    berth_status status = borrow(context, name, 'x', x, &made->x_variable);
    if (status == BERTH_OK) {
        status = borrow(context, name, 'y', y, &made->y_variable);
    }
    if (status != BERTH_OK) {
        berth_dataset_destroy(made);
        return status;
    }
    *dataset = made;
    return BERTH_OK;
}

void berth_dataset_destroy(berth_dataset *dataset) {
    if (dataset != NULL) {
        berth_variable_destroy(dataset->x_variable);
        berth_variable_destroy(dataset->y_variable);
        free(dataset);
    }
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

berth_status bt_check_inputs(berth_model *model, const berth_array *x, const char *name) {
    berth_shape sample = bt_shape_drop(&x->shape, 0, 1);
    if (!sample_fits(&sample, &model->input_shape)) {
        return FAIL(&model->context->error, BERTH_ERROR_DATA,
                    "each sample of %s is %s, but the model takes %s", name,
                    bt_shape_text(&sample).text, bt_shape_text(&model->input_shape).text);
    }
    if (x->dtype == BERTH_UINT8 && !model->has_input_scale && !model->warned_of_bytes) {
        model->warned_of_bytes = true;
        bt_context_log(
            model->context, BERTH_LOG_WARNING,
            "%s holds bytes and nothing scales them; images usually need an input scale of 1/255",
            name);
    }
    return BERTH_OK;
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

berth_status bt_check_targets(const berth_model *model, const berth_array *y, const char *name) {
    bt_error *error = &model->context->error;
    const objective_class *loss = objective_of(model->scores.items[0].config);
    berth_shape output = berth_model_output_shape(model);
    berth_shape sample = bt_shape_drop(&y->shape, 0, 1);
    berth_shape wanted = bt_model_target_shape(model);
    bool classes = loss->targets == TARGET_CLASSES;
    if (!sample_fits(&sample, &wanted)) {
        return FAIL(
            error, BERTH_ERROR_DATA,
            "each target in %s has the shape %s, but for an output of shape %s, %s needs %s%s",
            name, bt_shape_text(&sample).text, bt_shape_text(&output).text, loss->base.short_name,
            classes && wanted.rank == 0 ? "one" : bt_shape_text(&wanted).text,
            classes ? " class number for each sample, not one-hot rows" : " values");
    }
    int64_t count = classes ? berth_shape_count(y->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        double label = element(y, i);
        int64_t class_count = output.dims[output.rank - 1];
        if (!(label >= 0 && label < (double)class_count && label == floor(label))) {
            return FAIL(error, BERTH_ERROR_DATA,
                        "sample %" PRId64 " of %s has the label %.10g, but the model has %" PRId64
                        " classes, so labels are whole numbers from 0 to %" PRId64,
                        i / (count / y->shape.dims[0]), name, label, class_count, class_count - 1);
        }
    }
    return BERTH_OK;
}
