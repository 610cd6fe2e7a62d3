/* Finds the shapes of values by tracing. */
#include "model/network/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "model/network/forward.h"

/* A call or, if that is NULL, the whole model. */
typedef struct {
    berth_model *model;
    const berth_call *call;
    size_t input_count;
    size_t output_count;
} traced_part;

/* What a trace is told of a value, or finds out. */
typedef struct {
    berth_shape shape;
    berth_dtype dtype;
    bool has_mask;
} value_form;

static layer_value stand_in_for(berth_graph *graph, const value_form *form) {
    berth_shape shape = bt_shape_prepend(&form->shape, 1);
    berth_shape places = bt_shape_drop(&shape, shape.rank - 1, shape.rank);
    layer_value value = {berth_graph_input(graph, "x", BERTH_FLOAT32, shape), form->dtype};
    value.mask = form->has_mask ? berth_graph_input(graph, "mask", BERTH_FLOAT32, places) : NULL;
    return value;
}

static void trace_in(berth_graph *graph, traced_part part, value_form *forms) {
    layer_value *inputs = value_list(graph, part.input_count + part.output_count);
    if (inputs == NULL) {
        return;
    }
    for (size_t i = 0; i < part.input_count; i++) {
        inputs[i] = stand_in_for(graph, &forms[i]);
    }
    layer_value *outputs = inputs + part.input_count;
    forward_pass pass = {.graph = graph, .root = part.model, .share = 1};
    if (part.call != NULL) {
        bt_forward_call(&pass, part.call, (forward_scope){0}, inputs, outputs);
    } else {
        bt_forward_model(&pass, part.model, (forward_scope){0}, inputs, outputs);
    }
    for (size_t i = 0; i < part.output_count && bt_graph_usable(graph); i++) {
        forms[part.input_count + i] =
            (value_form){bt_shape_drop(&outputs[i].floats->type.shape, 0, 1), outputs[i].dtype,
                         outputs[i].mask != NULL};
    }
}

/* `forms` has those of the inputs, and after them gets those of the outputs. */
static berth_status trace(traced_part part, value_form *forms) {
    berth_graph *graph = NULL;
    TRY(berth_graph_create(part.model->context, NULL, &graph));
    trace_in(graph, part, forms);
    berth_status status = berth_graph_status(graph);
    berth_graph_destroy(graph);
    return status;
}

static berth_status trace_with(const berth_call *call, int64_t open_size, value_form *forms) {
    for (size_t i = 0; i < call->input_count; i++) {
        const berth_value *input = call->inputs[i];
        forms[i] =
            (value_form){bt_shape_close(input->shape, open_size), input->dtype, input->has_mask};
    }
    return trace((traced_part){call->layer->model, call, call->input_count, call->output_count},
                 forms);
}

/* The first of those with the most open sizes. */
static const berth_shape *most_open_input(const berth_call *call) {
    const berth_shape *most = &call->inputs[0]->shape;
    for (size_t i = 1; i < call->input_count; i++) {
        const berth_shape *next = &call->inputs[i]->shape;
        most = bt_open_size_count(next) > bt_open_size_count(most) ? next : most;
    }
    return most;
}

/* A number for open sizes that is above any window, divides by the usual strides, and leaves room
 * for thousands of channels within MAX_ELEMENTS. A layer may ask for another, or allow only one. */
static int64_t choose_stand_in(const berth_config *config, const berth_shape *open, bool *is_only) {
    const layer_methods *methods = layer_methods_of(config);
    int64_t factor =
        methods != NULL && methods->count_factor != NULL ? methods->count_factor(config) : 1;
    *is_only = factor < 0 && bt_open_size_count(open) == 1;
    if (*is_only) {
        return max_of(-factor / berth_shape_count(bt_shape_close(*open, 1)), 1);
    }
    return round_up(bt_open_size_count(open) > 2 ? 120 : 3840, max_of(factor, 1));
}

/* A call with open sizes is traced with two numbers in their place. What differs is open too, and
 * a weight that would differ fails the second trace. */
static berth_status infer(const berth_call *call, value_form *forms) {
    bt_error *error = &call->layer->model->context->error;
    const berth_shape *open = most_open_input(call);
    const value_form *found = forms + call->input_count;
    bool is_only = false;
    int64_t stand_in = choose_stand_in(call->layer->config, open, &is_only);
    berth_status status = trace_with(call, stand_in, forms);
    for (size_t i = 0; status == BERTH_OK && i < call->output_count; i++) {
        berth_value *output = call->outputs[i];
        output->shape = output->sized = found[i].shape;
        output->dtype = found[i].dtype;
        output->has_mask = found[i].has_mask;
    }
    if (bt_open_size_count(open) == 0 || status == BERTH_ERROR_MEMORY ||
        (is_only && status == BERTH_OK)) {
        return status;
    }
    if (status != BERTH_OK) {
        bt_text_append(error->message, sizeof error->message,
                       "; %" PRId64 " stands for the open sizes of its input, %s", stand_in,
                       bt_open_shape_text(open).text);
        return status;
    }
    status = trace_with(call, 2 * stand_in, forms);
    if (status != BERTH_OK && status != BERTH_ERROR_MEMORY) {
        return FAIL_ARGUMENT(error,
                             "%s: its weights or its options would depend on an open size of its "
                             "input, %s; fix that size, or first pool over it",
                             call->layer->name, bt_open_shape_text(open).text);
    }
    for (size_t i = 0; status == BERTH_OK && i < call->output_count; i++) {
        berth_shape *shape = &call->outputs[i]->shape;
        for (int64_t axis = 0; axis < shape->rank; axis++) {
            bool varies = shape->dims[axis] != found[i].shape.dims[axis];
            shape->dims[axis] = varies ? BERTH_OPEN_SIZE : shape->dims[axis];
        }
        call->outputs[i]->sized = *shape;
    }
    return status;
}

berth_status bt_infer_outputs(const berth_call *call) {
    value_form *forms = calloc(call->input_count + call->output_count, sizeof *forms);
    berth_status status =
        forms == NULL ? FAIL_MEMORY(&call->layer->model->context->error) : infer(call, forms);
    free(forms);
    return status;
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
bool bt_sample_fits(const berth_shape *sample, const berth_shape *wanted) {
    berth_shape a = without_ones(sample);
    berth_shape b = without_ones(wanted);
    return bt_shape_equal(&a, &b) ||
           ((a.rank == 1 || b.rank == 1) && berth_shape_count(a) == berth_shape_count(b));
}

berth_shape bt_taken_shape(const berth_value *input, const berth_array *data) {
    const berth_shape *usual = &input->shape;
    berth_shape sample = bt_shape_drop(&data->shape, 0, 1);
    berth_shape whole = sample;
    if (whole.rank == usual->rank - 1 && usual->dims[whole.rank] == 1) {
        whole.dims[whole.rank++] = 1;
    }
    bool conforms = whole.rank == usual->rank;
    for (int64_t axis = 0; conforms && axis < whole.rank; axis++) {
        conforms = whole.dims[axis] == usual->dims[axis] ||
                   bt_input_is_open(input->call->view.layer->config, axis);
    }
    if (conforms) {
        return whole;
    }
    bool fits = bt_open_size_count(usual) == 0 && bt_sample_fits(&sample, usual);
    return fits ? *usual : (berth_shape){.rank = -1};
}

static berth_status resize(berth_model *model, const berth_array *inputs, value_form *forms) {
    traced_part whole = {model, NULL, model->inputs.count, model->outputs.count};
    for (size_t i = 0; i < whole.input_count; i++) {
        const berth_value *input = model->inputs.items[i].value;
        forms[i] = (value_form){bt_taken_shape(input, &inputs[i]), input->dtype};
    }
    TRY(trace(whole, forms));
    for (size_t i = 0; i < whole.input_count; i++) {
        model->inputs.items[i].value->sized = forms[i].shape;
    }
    for (size_t o = 0; o < whole.output_count; o++) {
        model->outputs.items[o]->sized = forms[whole.input_count + o].shape;
    }
    return BERTH_OK;
}

berth_status bt_model_set_sizes(berth_model *model, const berth_array *inputs) {
    bool same = true;
    for (size_t i = 0; same && i < model->inputs.count; i++) {
        const berth_value *input = model->inputs.items[i].value;
        berth_shape taken = bt_taken_shape(input, &inputs[i]);
        same = bt_shape_equal(&taken, &input->sized);
    }
    if (same) {
        return BERTH_OK;
    }
    value_form *forms = calloc(model->inputs.count + model->outputs.count, sizeof *forms);
    berth_status status =
        forms == NULL ? FAIL_MEMORY(&model->context->error) : resize(model, inputs, forms);
    free(forms);
    return status;
}

bool bt_model_has_sizes(const berth_model *model) {
    bool has_all = true;
    for (size_t i = 0; i < model->inputs.count; i++) {
        has_all &= bt_open_size_count(&model->inputs.items[i].value->sized) == 0;
    }
    return has_all;
}

berth_status bt_model_check_sizes(const berth_model *model) {
    if (!bt_model_has_sizes(model)) {
        return FAIL_ARGUMENT(&model->context->error,
                             "the model has open sizes, and has had no data to take them from; "
                             "give it some, or first run it on a batch");
    }
    return BERTH_OK;
}
