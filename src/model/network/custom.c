/* Makes classes of the functions that an application registers, and calls them. */
#include "berth/custom.h"

#include <string.h>

#include "base/options.h"
#include "model/network/model.h"
#include "model/objectives/objective.h"

enum { LONGEST_NAME = 100 };

/* It lies in its context's memory. */
typedef struct custom_class {
    config_class class;
    layer_methods layer;
    objective_methods objective;
    berth_parameter parameters[MAX_PARAMETERS + 1];
    size_t parameter_count; /* Those that it named, or 0. */
    berth_custom_function function;
    berth_custom_options options;
    const struct custom_class *older;
} custom_class;

typedef struct {
    berth_custom_call view;
    layer_call *layer; /* NULL for a loss or a metric. */
} custom_call;

/* What a file said of the object, for libberth-io to say again: its JSON, and the class in that. */
static const option file_options[] = {
    {"keras_object", OPTION_TEXT, NONE_AT_FIRST, .tells_version = true},
    {"keras_class", OPTION_TEXT, NONE_AT_FIRST, .tells_version = true},
    {0},
};

static const custom_class *class_of(const berth_config *config) {
    return (const custom_class *)config->class;
}

/* Whether the function gave a tensor of the graph with a row for each sample. */
static bool check_result(berth_graph *graph, const berth_tensor *result,
                         const berth_tensor *input) {
    if (result == NULL) {
        bt_graph_refuse(graph, "a custom function left an output NULL");
        return false;
    }
    if (bt_graph_accepts(graph, result) &&
        (result->type.dtype != BERTH_FLOAT32 || result->type.shape.rank == 0 ||
         result->type.shape.dims[0] != input->type.shape.dims[0])) {
        bt_graph_refuse(
            graph,
            "a custom function must give float32 with the batch first, but gave %s of %s for %s",
            berth_dtype_name(result->type.dtype), bt_shape_text(&result->type.shape).text,
            bt_shape_text(&input->type.shape).text);
    }
    return bt_graph_usable(graph);
}

static void take_output(layer_call *call, const berth_custom_call *view, size_t index) {
    berth_tensor *output = view->outputs[index];
    berth_tensor *mask = view->output_masks[index];
    if (!check_result(call->graph, output, call->inputs->floats) ||
        (mask != NULL && !check_result(call->graph, mask, output))) {
        return;
    }
    const berth_shape *shape = &output->type.shape;
    berth_shape places = bt_shape_drop(shape, shape->rank - 1, shape->rank);
    if (mask != NULL && !bt_shape_equal(&mask->type.shape, &places)) {
        bt_graph_refuse(call->graph,
                        "the mask of its output %zu must be like that without the last axis",
                        index + 1);
    }
    call->outputs[index].floats = output;
    call->outputs[index].mask = mask;
}

/* A rule that reached no weight would be left out of training unseen. */
static void check_weight_rules(const layer_call *call) {
    const weight_list *weights = &call->layer->weights;
    const berth_option *rule = NULL;
    for (size_t r = 0; (rule = berth_custom_option_at(call->config, r)) != NULL; r++) {
        bool is_used = rule->config == NULL;
        for (size_t i = 0; !is_used && i < weights->count; i++) {
            is_used =
                bt_weight_option(weights->items[i], strrchr(rule->name, '_') + 1) == rule->config;
        }
        if (!is_used) {
            bt_graph_refuse(call->graph,
                            "its %.100s is for no weight; name a weight as that option begins",
                            rule->name);
        }
    }
}

static berth_tensor *call_layer(layer_call *call, berth_tensor *x) {
    (void)x;
    const custom_class *class = class_of(call->config);
    size_t count = class->parameter_count > 0 ? class->parameter_count : call->input_count;
    size_t outputs = class->options.output_count;
    berth_tensor **lists = tensor_list(call->graph, 2 * (count + outputs));
    if (lists == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const layer_value *input =
            i < call->input_count ? &call->inputs[i] : call_value(call, class->parameters[i].name);
        lists[i] = input != NULL ? input->floats : NULL;
        lists[count + i] = input != NULL ? input->mask : NULL;
    }
    const berth_custom_call view = {
        call->graph,   call->config,      class->options.user,         count,          lists,
        lists + count, lists + 2 * count, lists + 2 * count + outputs, call->training, call->seed};
    custom_call given = {view, call};
    view.outputs[0] = class->function(&given.view);
    for (size_t i = 0; i < outputs; i++) {
        take_output(call, &view, i);
    }
    if (call->training) {
        check_weight_rules(call);
    }
    return bt_graph_usable(call->graph) ? view.outputs[0] : NULL;
}

static size_t count_outputs(const berth_config *config) {
    return class_of(config)->options.output_count;
}

/* A term for a whole sample stands for each of its places, which may have weights of their own. */
static berth_tensor *call_objective(comparison *self, const berth_config *config) {
    berth_graph *graph = self->graph;
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    const custom_class *class = class_of(config);
    berth_tensor *inputs[] = {self->targets, self->output};
    berth_tensor *masks[] = {NULL, self->mask};
    berth_tensor *unused[2] = {NULL};
    custom_call given = {
        {graph, config, class->options.user, 2, inputs, masks, unused, unused + 1}};
    berth_tensor *terms = class->function(&given.view);
    const berth_shape *whole = &self->output->type.shape;
    if (terms != NULL && bt_graph_accepts(graph, terms) && terms->type.shape.rank == 0) {
        if (!class->options.joins_samples) {
            bt_graph_refuse(graph,
                            "%s gave one number for a whole batch; give a term for each "
                            "sample, or register it with joins_samples",
                            config->class->short_name);
        }
        terms = berth_op_broadcast_to(graph, terms, BERTH_SHAPE(whole->dims[0]));
    }
    if (!check_result(graph, terms, self->output)) {
        return NULL;
    }
    int64_t count = type_count(&terms->type);
    int64_t places = whole->rank > 1 ? type_rows(&self->output->type) : whole->dims[0];
    if (count == places || count == type_count(&self->output->type)) {
        return terms;
    }
    if (count != whole->dims[0]) {
        bt_graph_refuse(graph, "%s gave terms of %s for an output of %s", config->class->short_name,
                        bt_shape_text(&terms->type.shape).text, bt_shape_text(whole).text);
    }
    terms = berth_op_reshape(graph, terms, BERTH_SHAPE(count, 1));
    return berth_op_broadcast_to(graph, terms, BERTH_SHAPE(count, places / count));
}

static const berth_custom_options default_options = {sizeof default_options, .output_count = 1};

void berth_custom_options_init(berth_custom_options *options, size_t size) {
    bt_options_init(options, size, &default_options, sizeof default_options);
}

static bool is_plain_name(const char *name, const char *banned) {
    return name != NULL && name[0] != '\0' && strlen(name) <= LONGEST_NAME &&
           strpbrk(name, banned) == NULL;
}

static berth_status list_parameters(berth_context *context, custom_class *class) {
    const char *const *names = class->options.parameters;
    size_t count = 0;
    for (; names != NULL && names[count] != NULL; count++) {
        if (count + 1 == MAX_PARAMETERS || strcmp(names[count], "mask") == 0) {
            return FAIL_ARGUMENT(&context->error,
                                 "a custom layer may name %d parameters, but not mask",
                                 MAX_PARAMETERS - 1);
        }
        class->parameters[count] = (berth_parameter){bt_region_copy(&context->memory, names[count]),
                                                     .required = count == 0};
    }
    class->parameter_count = count;
    berth_parameter *first = class->parameters;
    if (count == 0) {
        class->parameters[count++] = (berth_parameter){"inputs", BERTH_PARAMETER_LIST, true};
    }
    class->parameters[count] = (berth_parameter){"mask", first->kind, .mask_of = first->name};
    return BERTH_OK;
}

static berth_status register_class(berth_context *context, berth_config_kind kind, const char *name,
                                   berth_custom_function function,
                                   const berth_custom_options *given) {
    REQUIRE(context, function);
    berth_custom_options options = default_options;
    TRY(bt_options_read(&options, sizeof options, given, &context->error));
    if (!is_plain_name(name, "/>") || options.output_count < 1 ||
        options.output_count > MAX_CALLS) {
        return FAIL_ARGUMENT(
            &context->error,
            "a custom object needs a name of 1 to %d bytes with no / or >, and 1 to %d outputs",
            LONGEST_NAME, MAX_CALLS);
    }
    custom_class *made = bt_region_alloc(&context->memory, 1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    *made = (custom_class){.class = {kind,
                                     bt_region_format(&context->memory, "custom.%s", name),
                                     bt_region_copy(&context->memory, name),
                                     {file_options},
                                     &made->objective,
                                     .context = context},
                           .layer = {call_layer, .output_count = count_outputs,
                                     .parameters = made->parameters, .may_pass_on = true},
                           .objective = {options.takes_classes ? TARGET_CLASSES : TARGET_VALUES,
                                         .higher_is_better = options.higher_is_better,
                                         .joins_samples = options.joins_samples,
                                         .terms = call_objective},
                           .function = function,
                           .options = options,
                           .older = context->custom_classes};
    if (kind == BERTH_CONFIG_LAYER) {
        made->class.methods = &made->layer;
    } else if (kind == BERTH_CONFIG_LOSS) {
        made->class.tables[1] = bt_loss_options;
    }
    TRY(list_parameters(context, made));
    TRY(bt_region_status(&context->memory, &context->error));
    context->custom_classes = made;
    return BERTH_OK;
}

berth_status berth_register_layer(berth_context *context, const char *name,
                                  berth_custom_function function,
                                  const berth_custom_options *options) {
    HOLD(context);
    return register_class(context, BERTH_CONFIG_LAYER, name, function, options);
}

berth_status berth_register_loss(berth_context *context, const char *name,
                                 berth_custom_function function,
                                 const berth_custom_options *options) {
    HOLD(context);
    return register_class(context, BERTH_CONFIG_LOSS, name, function, options);
}

berth_status berth_register_metric(berth_context *context, const char *name,
                                   berth_custom_function function,
                                   const berth_custom_options *options) {
    HOLD(context);
    return register_class(context, BERTH_CONFIG_METRIC, name, function, options);
}

static const config_class *find_class(const berth_context *context, const char *name) {
    const custom_class *next = context == NULL || name == NULL ? NULL : context->custom_classes;
    while (next != NULL && strcmp(next->class.short_name, name) != 0) {
        next = next->older;
    }
    return next == NULL ? NULL : &next->class;
}

berth_config_kind berth_registered_kind(const berth_context *context, const char *name) {
    HOLD(context);
    const config_class *class = find_class(context, name);
    return class == NULL ? BERTH_CONFIG_UNKNOWN : class->kind;
}

berth_config *berth_custom(berth_context *context, const char *name) {
    HOLD(context);
    const config_class *class = find_class(context, name);
    berth_config *config = bt_config_create(class);
    if (class == NULL && config->mistake.status == BERTH_OK) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT, "\"%.100s\", which is not registered,",
                     name == NULL ? "" : name);
    }
    return config;
}

/* NULL once the graph holds a mistake. */
static layer_call *layer_of(berth_custom_call *call) {
    layer_call *layer = call == NULL ? NULL : ((custom_call *)call)->layer;
    if (call != NULL && layer == NULL) {
        bt_graph_refuse(call->graph, "a custom loss or metric has no weights and no counter");
    }
    return layer != NULL && bt_graph_usable(layer->graph) ? layer : NULL;
}

static berth_tensor *find_weight(layer_call *call, weight_spec spec) {
    bt_error error = {0};
    if (!is_plain_name(spec.name, "")) {
        bt_graph_refuse(call->graph, "a weight needs a name of 1 to %d bytes", LONGEST_NAME);
    } else if (bt_shape_check(&spec.shape, &error) != BERTH_OK ||
               (spec.initializer != NULL &&
                bt_config_check(spec.initializer, BERTH_CONFIG_INITIALIZER, &error) != BERTH_OK)) {
        bt_graph_fail(call->graph, &error);
    }
    return bt_layer_weight(call, spec);
}

berth_tensor *berth_custom_weight(berth_custom_call *call, const char *name, berth_shape shape,
                                  berth_config *initializer, bool trainable) {
    HOLD(call == NULL ? NULL : call->graph->context);
    layer_call *layer = layer_of(call);
    weight_spec spec = {name, shape, .fixed = !trainable, .initializer = initializer};
    berth_tensor *weight = layer == NULL ? NULL : find_weight(layer, spec);
    berth_config_destroy(initializer);
    return weight;
}

berth_tensor *berth_custom_counter(berth_custom_call *call) {
    HOLD(call == NULL ? NULL : call->graph->context);
    layer_call *layer = layer_of(call);
    return layer == NULL ? NULL : bt_layer_counter(layer);
}

berth_tensor *berth_custom_refuse(berth_custom_call *call, const char *message) {
    HOLD(call == NULL ? NULL : call->graph->context);
    if (call != NULL) {
        bt_graph_refuse(call->graph, "%s", message == NULL ? "" : message);
    }
    return NULL;
}
