/* Checks samples against a model, before any work starts. */
#include <inttypes.h>
#include <math.h>

#include "model/data/samples.h"
#include "model/trainer/trainer.h"

#define FAIL_DATA(model, ...) FAIL(&(model)->context->error, BERTH_ERROR_DATA, __VA_ARGS__)

berth_status bt_check_batch_size(const berth_model *model, int64_t batch_size) {
    if (batch_size < 1 || batch_size > INT32_MAX) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the batch size is %" PRId64 ", but must be from 1 to %d", batch_size,
                             INT32_MAX);
    }
    return BERTH_OK;
}

/* One array under examination. */
typedef struct {
    berth_model *model;
    const berth_array *array;
    short_text name;
    const int32_t *rows; /* Its samples' numbers, or NULL if they count from 0. */
} checked_column;

/* The samples under examination. */
typedef struct {
    berth_model *model;
    const berth_samples *samples;
    const char *prefix;
    const int32_t *rows;
} checker;

static checked_column column_at(const checker *self, size_t index) {
    return (checked_column){self->model, bt_column(self->samples, index),
                            bt_column_name(self->samples, index, self->prefix), self->rows};
}

static int64_t element_count(const checked_column *self) {
    return self->array->data == NULL ? 0 : berth_shape_count(self->array->shape);
}

static double element(const checked_column *self, int64_t index) {
    const berth_array *array = self->array;
    if (array->dtype == BERTH_UINT8) {
        return ((const uint8_t *)array->data)[index];
    }
    if (array->dtype == BERTH_INT32) {
        return ((const int32_t *)array->data)[index];
    }
    return ((const float *)array->data)[index];
}

/* Puts the sample and the value of an element before the message of a failure. */
static berth_status blame(const checked_column *self, int64_t index, const char *noun,
                          berth_status status) {
    bt_error *error = &self->model->context->error;
    bt_error cause = *error;
    int64_t row = index / (element_count(self) / self->array->shape.dims[0]);
    return FAIL(error, status, "sample %" PRId64 " of %s has the %s %.10g, %s",
                self->rows != NULL ? self->rows[row] : row, self->name.text, noun,
                element(self, index), cause.message);
}

#define FAIL_ELEMENT(self, index, noun, ...) \
    blame(self, index, noun, FAIL_DATA((self)->model, __VA_ARGS__))

/* `noun` is what an element is, and `things` what there are `limit` of. One that equals `ignored`
 * passes. */
static berth_status check_numbers_but(const checked_column *self, int64_t limit, const char *noun,
                                      const char *things, double ignored) {
    int64_t count = element_count(self);
    for (int64_t i = 0; i < count; i++) {
        double value = element(self, i);
        if (value != ignored && !(value >= 0 && value < (double)limit && value == floor(value))) {
            return FAIL_ELEMENT(self, i, noun,
                                "but the model has %" PRId64
                                " %s, so %ss are whole numbers from 0 to %" PRId64,
                                limit, things, noun, limit - 1);
        }
        if (value >= EXACT_FLOAT_LIMIT && self->array->dtype == BERTH_FLOAT32) {
            return FAIL_ELEMENT(self, i, noun,
                                "which may have been rounded, as float32 does from 2^24 on; give "
                                "the %ss as int32",
                                noun);
        }
    }
    return BERTH_OK;
}

static berth_status check_numbers(const checked_column *self, int64_t limit, const char *noun,
                                  const char *things) {
    return check_numbers_but(self, limit, noun, things, NAN);
}

static berth_status check_finite(const checked_column *self, const char *noun) {
    int64_t count = self->array->dtype == BERTH_FLOAT32 ? element_count(self) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(element(self, i))) {
            return FAIL_ELEMENT(self, i, noun,
                                "but a %s must be finite; mend that sample, or leave it out", noun);
        }
    }
    return BERTH_OK;
}

/* The first element that is not from 0 to 1, or the count of elements. */
static int64_t find_outlier(const checked_column *self) {
    /* A few roundings of float32, as from resizing a mask, do no harm. */
    static const double slack = 8 * FLT_EPSILON;
    int64_t count = element_count(self);
    int64_t i = 0;
    while (i < count && element(self, i) >= -slack && element(self, i) <= 1 + slack) {
        i++;
    }
    return i;
}

/* Many a regression is compiled with "accuracy", and that must not stop its training. */
static void void_metric(const checked_column *y, int64_t outlier, size_t index) {
    const score_set *scores = &trainer_of(y->model)->scores;
    model_score *metric = &scores->items[index];
    if (!metric->was_void) {
        bt_context_log(y->model->context, BERTH_LOG_WARNING,
                       "%s has the target %.10g, but the metric %.100s takes targets from 0 to 1, "
                       "so it is reported as NaN",
                       y->name.text, element(y, outlier), scores->names[index]);
    }
    metric->is_void = metric->was_void = true;
}

static berth_status check_type(const checked_column *self, const berth_config *input) {
    int64_t count = self->array->dtype == BERTH_UINT8 ? 0 : element_count(self);
    for (int64_t i = 0; i < count; i++) {
        if (!bt_input_holds(input, element(self, i))) {
            return FAIL_ELEMENT(self, i, "value",
                                "which Berth cannot hold in an input of the type %s; give that "
                                "input the dtype float32",
                                bt_option(input, "dtype")->text);
        }
    }
    return BERTH_OK;
}

static berth_status check_input(const checked_column *x, size_t index) {
    berth_model *model = x->model;
    const model_input *input = &model->inputs.items[index];
    if (input->id_limit > 0) {
        return check_numbers(x, input->id_limit, "id", "embeddings");
    }
    if (x->array->dtype == BERTH_UINT8 && !input->scaled &&
        bt_model_given_scale(model, index) == 0 && !trainer_of(model)->warned_of_bytes) {
        trainer_of(model)->warned_of_bytes = true;
        bt_context_log(
            model->context, BERTH_LOG_WARNING,
            "%s holds bytes and nothing scales them; images usually need an input scale of 1/255",
            x->name.text);
    }
    const berth_config *config = input->value->call->view.layer->config;
    return input_is_whole(config) ? check_type(x, config) : BERTH_OK;
}

static berth_status check_shapes(const checker *self) {
    berth_model *model = self->model;
    size_t wanted = model->inputs.count;
    if (self->samples->input_count != wanted) {
        return FAIL_DATA(model, "the model has %zu input%s, but the data has %zu", wanted,
                         wanted == 1 ? "" : "s", self->samples->input_count);
    }
    for (size_t i = 0; i < wanted; i++) {
        const berth_value *input = model->inputs.items[i].value;
        const berth_array *x = &self->samples->inputs[i];
        berth_shape sample = bt_shape_drop(&x->shape, 0, 1);
        if (bt_taken_shape(input, x).rank < 0) {
            return FAIL_DATA(model, "each sample of %s is %s, but the model takes %s at %s",
                             column_at(self, i).name.text, bt_shape_text(&sample).text,
                             bt_open_shape_text(&input->shape).text,
                             berth_model_input_name(model, i));
        }
    }
    berth_status status = bt_model_set_sizes(model, self->samples->inputs);
    if (status == BERTH_OK || status == BERTH_ERROR_MEMORY) {
        return status;
    }
    const bt_error cause = model->context->error;
    return FAIL_DATA(model, "the model cannot take the sizes of %s: %s",
                     wanted == 1 ? column_at(self, 0).name.text : "its inputs", cause.message);
}

static berth_status check_inputs(const checker *self) {
    TRY(check_shapes(self));
    for (size_t i = 0; i < self->samples->input_count; i++) {
        checked_column x = column_at(self, i);
        TRY(check_input(&x, i));
    }
    return BERTH_OK;
}

berth_status berth_model_output_shape_for(berth_model *model, const berth_array *inputs,
                                          size_t count, size_t output, berth_shape *shape) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_built(model));
    REQUIRE(model->context, shape);
    if (output >= model->outputs.count) {
        return FAIL_ARGUMENT(&model->context->error, "there is no output %zu: the model has %zu",
                             output, model->outputs.count);
    }
    berth_samples x;
    TRY(bt_samples_read_layout(&x, &(berth_samples){sizeof x, count, .inputs = inputs},
                               &model->context->error));
    TRY(check_shapes(&(checker){model, &x, ""}));
    *shape = model->outputs.items[output]->sized;
    return BERTH_OK;
}

berth_status bt_check_inputs(berth_model *model, const berth_samples *samples, const char *prefix) {
    return check_inputs(&(checker){model, samples, prefix});
}

static berth_status check_values(const checked_column *y, size_t output) {
    TRY(check_finite(y, "target"));
    const score_set *scores = &trainer_of(y->model)->scores;
    const berth_config *loss = scores->outputs[output].view.loss;
    int64_t outlier = find_outlier(y);
    if (outlier == element_count(y)) {
        return BERTH_OK;
    }
    if (loss != NULL && objective_of(loss)->takes_shares) {
        return FAIL_ELEMENT(y, outlier, "target",
                            "but the loss %s takes targets from 0 to 1; %s, scale other values "
                            "into that range, or choose another loss",
                            loss->class->short_name,
                            objective_of(loss)->compares_classes ? "mark a sample's class with 1"
                                                                 : "number two classes 0 and 1");
    }
    for (size_t i = 0; i < scores->count; i++) {
        const model_score *score = &scores->items[i];
        if (score->role >= SCORE_METRIC && score->output == output &&
            objective_of(score->config)->takes_shares) {
            void_metric(y, outlier, i);
        }
    }
    return BERTH_OK;
}

/* The loss says which labels there may be, or else the first metric. */
static berth_status check_labels(const checked_column *y, const output_goals *goals,
                                 int64_t classes) {
    const berth_config *judge = goals->view.loss;
    for (int weighted = 0; judge == NULL && weighted < 2; weighted++) {
        judge = goals->metrics[weighted].count > 0 ? goals->metrics[weighted].items[0] : NULL;
    }
    bool takes_any =
        judge != NULL && objective_of(judge) != NULL && objective_of(judge)->compares_samples;
    return check_numbers_but(
        y, takes_any ? EXACT_FLOAT_LIMIT : classes, "label", "classes",
        option_is_set(judge, "ignore_class") ? option_number(judge, "ignore_class") : NAN);
}

static berth_status check_target(const checked_column *y, size_t output) {
    const berth_model *model = y->model;
    const output_goals *goals = &trainer_of(model)->scores.outputs[output];
    const berth_shape *shape = &model->outputs.items[output]->sized;
    berth_shape sample = bt_shape_drop(&y->array->shape, 0, 1);
    berth_shape wanted = bt_target_shape(model, output);
    bool classes = goals->targets == TARGET_CLASSES;
    if (!bt_sample_fits(&sample, &wanted)) {
        bool one_hot = goals->view.loss != NULL && objective_of(goals->view.loss)->compares_classes;
        const char *form = one_hot ? " one-hot values; for class numbers use "
                                     "sparse_categorical_crossentropy"
                                   : " values";
        return FAIL_DATA(
            model,
            "each target in %s has the shape %s, but for an output of shape %s, %s needs %s%s",
            y->name.text, bt_shape_text(&sample).text, bt_shape_text(shape).text,
            goals->view.loss != NULL ? goals->view.loss->class->short_name : "its metric",
            classes && wanted.rank == 0 ? "one" : bt_shape_text(&wanted).text,
            classes ? " class number for each sample, not one-hot rows" : form);
    }
    return classes ? check_labels(y, goals, shape->dims[shape->rank - 1]) : check_values(y, output);
}

static berth_status check_weights(const checked_column *weights, size_t output) {
    const berth_shape *shape = &weights->model->outputs.items[output]->sized;
    berth_shape sample = bt_shape_drop(&weights->array->shape, 0, 1);
    berth_shape places =
        shape->rank == 0 ? *shape : bt_shape_drop(shape, shape->rank - 1, shape->rank);
    if (berth_shape_count(sample) != 1 && !bt_sample_fits(&sample, &places)) {
        return FAIL_DATA(weights->model,
                         "each sample of %s is %s, but an output of shape %s takes one weight, or "
                         "one for each place apart from its last axis",
                         weights->name.text, bt_shape_text(&sample).text,
                         bt_shape_text(shape).text);
    }
    return check_finite(weights, "weight");
}

static berth_status check_targets(const checker *self) {
    const berth_model *model = self->model;
    const berth_samples *samples = self->samples;
    size_t wanted = trainer_of(model)->scores.target_count;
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
        if (!trainer_of(model)->scores.outputs[o].scored) {
            continue;
        }
        checked_column column = column_at(self, samples->input_count + target);
        TRY(check_target(&column, o));
        if (samples->weight_count > 0) {
            column =
                column_at(self, samples->input_count + wanted + target % samples->weight_count);
            TRY(check_weights(&column, o));
        }
        target++;
    }
    return BERTH_OK;
}

static berth_status check_class_weights(const checker *self, const double *weights, size_t count) {
    const berth_model *model = self->model;
    bt_error *error = &model->context->error;
    if (model->outputs.count > 1 || self->samples->weight_count > 0) {
        return FAIL_ARGUMENT(
            error, "class weights need a model with one output, and data without sample weights");
    }
    const berth_shape *shape = &model->outputs.items[0]->sized;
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
    checked_column y = column_at(self, self->samples->input_count);
    return width > 1 ? BERTH_OK : check_numbers(&y, classes, "label", "classes");
}

berth_status bt_check_batch(berth_model *model, const berth_samples *samples, const char *prefix,
                            const int32_t *rows, const double *class_weights, size_t class_count) {
    const checker self = {model, samples, prefix, rows};
    TRY(check_inputs(&self));
    TRY(check_targets(&self));
    if (class_weights == NULL && class_count == 0) {
        return BERTH_OK;
    }
    return check_class_weights(&self, class_weights, class_count);
}

berth_status bt_check_samples(berth_model *model, const berth_samples *samples, const char *prefix,
                              const double *class_weights, size_t class_count) {
    return bt_check_batch(model, samples, prefix, NULL, class_weights, class_count);
}
