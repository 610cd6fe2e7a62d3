/* Builds a model from its blueprint. */
#include "io/keras/config/meanings.h"

#define GIVE_SHAPES "; give one sample's shape with the load option input_shapes"

/* Shapes for the sizes that a model's inputs leave open. A rank of -1 stands for none, and without
 * `items` they stay open. */
typedef struct {
    const berth_shape *items;
    size_t count;
} shape_list;

static bool is_open(berth_shape shape) {
    bool found = false;
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        found |= shape.dims[axis] == BERTH_OPEN_SIZE;
    }
    return found;
}

static bool is_valid(berth_shape shape) {
    for (int64_t axis = 0; axis < shape.rank && axis < BERTH_MAX_RANK; axis++) {
        shape.dims[axis] = shape.dims[axis] == BERTH_OPEN_SIZE ? 1 : shape.dims[axis];
    }
    return berth_shape_count(shape) >= 0;
}

/* As in data, an axis of size 1 may be left off the end of the given shape. */
static berth_status close_shape(const loader *self, const char *input, const berth_shape *given,
                                berth_shape *shape) {
    if (given == NULL || given->rank == -1) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "%s %s" GIVE_SHAPES, input,
                       shape->rank < 0 ? "has no shape" : "leaves a size open");
    }
    if (!is_valid(*given)) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "the shape given for %s is not valid", input);
    }
    if (shape->rank < 0) {
        *shape = *given;
    }
    if (given->rank != shape->rank &&
        (given->rank != shape->rank - 1 || shape->dims[given->rank] != 1)) {
        return FAIL_AS(self, BERTH_ERROR_ARGUMENT,
                       "a sample of %s has %d axes, but is given the shape %s", input,
                       (int)shape->rank, bt_io_shape_text(*given).text);
    }
    for (int64_t axis = 0; axis < given->rank; axis++) {
        if (shape->dims[axis] == BERTH_OPEN_SIZE) {
            shape->dims[axis] = given->dims[axis];
        }
    }
    return BERTH_OK;
}

static berth_status shape_input(const loader *self, const blueprint *model, const blueprint *input,
                                shape_list given, size_t index) {
    if (!is_class(input, "InputLayer") || input->built != NULL) {
        return FAIL_DAMAGED(self, "\"%.100s\" cannot be input %zu", input->name, index);
    }
    berth_shape shape = input->shape;
    if (shape.rank < 0 || (given.items != NULL && is_open(shape))) {
        short_text subject = {"the model's input"};
        if (input->name[0] != '\0') {
            subject = bt_io_format("the input \"%.100s\"", bt_keras_input_name(model, index));
        }
        TRY(close_shape(self, subject.text, index < given.count ? &given.items[index] : NULL,
                        &shape));
    }
    double sizes[BERTH_MAX_RANK] = {0};
    double closed_axes[BERTH_MAX_RANK] = {0};
    size_t closed_count = 0;
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        sizes[axis] = (double)shape.dims[axis];
        if (axis < input->shape.rank && shape.dims[axis] != input->shape.dims[axis]) {
            closed_axes[closed_count++] = (double)axis + 1;
        }
    }
    if (closed_count > 0) {
        berth_set_list(input->config, "open_axes", closed_axes, closed_count);
    }
    berth_set_list(input->config, "shape", sizes, (size_t)shape.rank);
    return BERTH_OK;
}

/* A layer may fit only some of the sizes that an open one could have. */
static berth_status check(const loader *self, berth_model *model) {
    berth_status status = berth_model_status(model);
    const char *message = berth_error_message(self->context);
    if (status == BERTH_ERROR_ARGUMENT && strstr(message, "open size")) {
        return FAIL_AS(self, status, "%s" GIVE_SHAPES, message);
    }
    return bt_keras_blame_file(self, status);
}

static berth_status build_model(loader *self, blueprint *plan, shape_list shapes,
                                berth_model **model);

static bool has_trained_weight(const blueprint *layer) {
    bool found = false;
    for (size_t i = 0; layer->built != NULL && i < berth_layer_weight_count(layer->built); i++) {
        found = found || berth_layer_weight_info(layer->built, i).trained;
    }
    for (size_t i = 0; i < layer->layer_count; i++) {
        found = found || has_trained_weight(&layer->layers[i]);
    }
    return found;
}

/* A layer that was thawed within a frozen nested model is trained by Keras 3, but not by Keras 2.
 */
static bool is_all_frozen(const loader *self, const blueprint *model) {
    return model->frozen && (self->version < KERAS_3 || !has_trained_weight(model));
}

/* Gives a TimeDistributed its model, which takes one step of `input`. */
static berth_status wrap_model(loader *self, blueprint *plan, berth_shape input,
                               berth_config *wrapper) {
    berth_shape step = {input.rank > 0 ? input.rank - 1 : 0};
    memcpy(step.dims, input.dims + 1, (size_t)step.rank * sizeof *step.dims);
    berth_model *inner = NULL;
    berth_status status = build_model(self, plan, (shape_list){&step, 1}, &inner);
    if (status == BERTH_OK) {
        berth_config *nested =
            berth_set_flag(berth_nested(inner), "trainable", !is_all_frozen(self, plan));
        berth_set_config(wrapper, "layer", nested);
    } else {
        berth_config_destroy(wrapper);
    }
    berth_model_destroy(inner);
    return status;
}

/* A nested model is built at its first call, which gives it any sizes that it leaves open. */
static berth_status make_config(loader *self, blueprint *layer, shape_list inputs,
                                berth_config **config) {
    if (!is_nested(layer)) {
        berth_shape first = inputs.count > 0 ? inputs.items[0] : BERTH_SCALAR;
        *config = bt_keras_size_operation(berth_config_copy(layer->config), first);
        *config = bt_keras_adapt_layer(self, *config, first);
        return layer->wrapped != NULL ? wrap_model(self, layer->wrapped, first, *config) : BERTH_OK;
    }
    berth_model *inner = NULL;
    berth_status status = build_model(self, layer, inputs, &inner);
    *config = status == BERTH_OK ? berth_nested(inner) : NULL;
    berth_model_destroy(inner);
    return status;
}

static berth_status build_sequential(loader *self, blueprint *plan, shape_list shapes,
                                     berth_model *model) {
    TRY(shape_input(self, plan, &plan->layers[0], shapes, 0));
    for (size_t i = 0; i < plan->layer_count; i++) {
        berth_shape shape = berth_model_output_shape(model, 0);
        berth_config *config = NULL;
        TRY(make_config(self, &plan->layers[i], (shape_list){&shape, 1}, &config));
        berth_model_add(model, config);
        TRY(check(self, model));
        plan->layers[i].built = i == 0 ? NULL : berth_model_layer(model, i - 1);
    }
    return BERTH_OK;
}

static berth_value *find_value(source from) {
    if (from.layer == NULL || from.call >= from.layer->calls_made) {
        return NULL;
    }
    const berth_call *call = berth_layer_call(from.layer->built, from.call);
    return from.output < call->output_count ? call->outputs[from.output] : NULL;
}

static bool is_ready(source_list sources) {
    bool ready = true;
    for (size_t i = 0; ready && i < sources.count; i++) {
        ready = sources.items[i].layer == NULL || find_value(sources.items[i]) != NULL;
    }
    return ready;
}

static berth_value **find_values(loader *self, source_list sources) {
    berth_value **values = bt_keras_allocate(self, sources.count, sizeof *values);
    for (size_t i = 0; values != NULL && i < sources.count; i++) {
        values[i] = find_value(sources.items[i]);
    }
    return values;
}

static bool gives_mask(const planned_call *call) {
    bool gives = false;
    for (size_t i = 0; i < call->argument_count; i++) {
        const planned_argument *next = &call->arguments[i];
        gives |= next->count > 0 && next->name != NULL && same(next->name, "mask");
    }
    return gives;
}

static berth_status make_next_call(loader *self, blueprint *layer, berth_model *model) {
    const planned_call *call = &layer->calls[layer->calls_made];
    size_t count = call->inputs.count;
    berth_value **values = find_values(self, call->inputs);
    berth_shape *shapes = bt_keras_allocate(self, count, sizeof *shapes);
    berth_argument *arguments = bt_keras_allocate(self, call->argument_count, sizeof *arguments);
    if (values == NULL || shapes == NULL || arguments == NULL) {
        return FAIL_ALLOCATION(self);
    }
    for (size_t i = 0; i < call->argument_count; i++) {
        const planned_argument *next = &call->arguments[i];
        arguments[i] = (berth_argument){next->name, values + next->first, next->count, next->flag};
    }
    if (layer->built == NULL) {
        for (size_t i = 0; i < count; i++) {
            shapes[i] = berth_value_shape(values[i]);
        }
        berth_config *config = NULL;
        TRY(make_config(self, layer, (shape_list){shapes, count}, &config));
        if (!is_nested(layer) && gives_mask(call) && !berth_value_has_mask(values[0])) {
            bt_keras_adapt_given_mask(self, config);
        }
        layer->built = berth_model_new_layer(model, config);
    }
    berth_layer_apply_with(layer->built, arguments, call->argument_count, call->mode);
    layer->calls_made++;
    return check(self, model);
}

/* A shared layer is listed once, so its later calls may have to wait for layers further on. */
static berth_status make_calls(loader *self, blueprint *plan, berth_model *model) {
    for (bool advanced = true; advanced;) {
        advanced = false;
        for (blueprint *layer = plan->layers; layer < plan->layers + plan->layer_count; layer++) {
            while (layer->calls_made < layer->call_count &&
                   is_ready(layer->calls[layer->calls_made].inputs)) {
                TRY(make_next_call(self, layer, model));
                advanced = true;
            }
        }
    }
    for (blueprint *layer = plan->layers; layer < plan->layers + plan->layer_count; layer++) {
        if (layer->built == NULL || layer->calls_made < layer->call_count) {
            return FAIL_DAMAGED(self, "no path leads from the inputs to layer \"%.100s\"",
                                layer->name);
        }
    }
    return BERTH_OK;
}

static berth_status build_functional(loader *self, blueprint *plan, shape_list shapes,
                                     berth_model *model) {
    for (size_t i = 0; i < plan->inputs.count; i++) {
        blueprint *input = plan->inputs.items[i].layer;
        TRY(shape_input(self, plan, input, shapes, i));
        berth_value *value = berth_model_merge(model, berth_config_copy(input->config), NULL, 0);
        TRY(check(self, model));
        input->built = berth_value_call(value)->layer;
        input->calls_made = 1;
    }
    TRY(make_calls(self, plan, model));
    if (!is_ready(plan->outputs)) {
        return FAIL_DAMAGED(self, "an output of \"%.100s\" refers to a call that is not there",
                            plan->name);
    }
    berth_value **outputs = find_values(self, plan->outputs);
    if (outputs == NULL) {
        return FAIL_ALLOCATION(self);
    }
    berth_model_set_outputs(model, outputs, plan->outputs.count);
    if (plan->inputs.keys != NULL) {
        berth_model_set_input_keys(model, plan->inputs.keys, plan->inputs.count);
    }
    if (plan->outputs.keys != NULL) {
        berth_model_set_output_keys(model, plan->outputs.keys, plan->outputs.count);
    }
    TRY(check(self, model));
    if (berth_model_layer_count(model) != plan->layer_count) {
        return FAIL_DAMAGED(self, "a layer of \"%.100s\" leads to no output", plan->name);
    }
    return BERTH_OK;
}

static berth_status build_model(loader *self, blueprint *plan, shape_list shapes,
                                berth_model **model) {
    *model = berth_model_from_config(self->context, berth_config_copy(plan->config));
    if (*model == NULL) {
        return FAIL_ALLOCATION(self);
    }
    return is_class(plan, "Sequential") ? build_sequential(self, plan, shapes, *model)
                                        : build_functional(self, plan, shapes, *model);
}

static berth_status find_input(const loader *self, const char *name, size_t *index) {
    short_text listed = {""};
    const char *next = NULL;
    for (*index = 0; (next = bt_keras_input_name(&self->plan, *index)) != NULL; ++*index) {
        if (name != NULL && same(next, name)) {
            return BERTH_OK;
        }
        listed = bt_io_format("%s%s%s", listed.text, *index > 0 ? ", " : "", next);
    }
    return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "it has no input \"%.100s\"; it has: %s",
                   name != NULL ? name : "", listed.text);
}

/* Puts shapes that come with names in the order of the inputs. */
static berth_status order_shapes(loader *self, shape_list *shapes) {
    size_t count = is_class(&self->plan, "Sequential") ? 1 : self->plan.inputs.count;
    berth_shape *ordered = bt_keras_allocate(self, count, sizeof *ordered);
    if (ordered == NULL) {
        return FAIL_ALLOCATION(self);
    }
    for (size_t i = 0; i < count; i++) {
        ordered[i].rank = -1;
    }
    for (size_t i = 0; i < shapes->count; i++) {
        const char *name = self->options.input_names[i];
        size_t index = 0;
        TRY(find_input(self, name, &index));
        if (ordered[index].rank != -1) {
            return FAIL_AS(self, BERTH_ERROR_ARGUMENT, "the input \"%.100s\" is named twice", name);
        }
        ordered[index] = shapes->items[i];
    }
    *shapes = (shape_list){ordered, count};
    return BERTH_OK;
}

berth_status bt_keras_build(loader *self) {
    const berth_load_options *options = &self->options;
    shape_list given = {options->input_shapes, options->input_shapes ? options->input_count : 0};
    TRY(options->input_names != NULL && given.items != NULL ? order_shapes(self, &given)
                                                            : BERTH_OK);
    return build_model(self, &self->plan, given, &self->model);
}

static berth_status freeze_nested(const loader *self, const blueprint *model) {
    for (size_t i = 0; i < model->layer_count; i++) {
        const blueprint *layer = &model->layers[i];
        TRY(freeze_nested(self, layer));
        if (is_all_frozen(self, layer)) {
            TRY(berth_layer_set_trainable(layer->built, false));
        }
    }
    return BERTH_OK;
}

berth_status bt_keras_freeze(loader *self) {
    return self->plan.frozen ? berth_model_set_trainable(self->model, false)
                             : freeze_nested(self, &self->plan);
}
