/* Average pooling, enlarging and translating. Each is a linear map along the height times one along
 * the width, so it takes two passes of one op, and a large window costs its side, not its area. */
#include <inttypes.h>

#include "core/ops/nn/sampling.h"
#include "core/ops/nn/window.h"

enum { HEIGHT = 1, WIDTH = 2 };

static const char *resample_name(const operation *op) {
    static const char *const names[] = {[RESAMPLE_AVERAGE] = "average_pool",
                                        [RESAMPLE_ENLARGE] = "upsample",
                                        [RESAMPLE_TRANSLATE] = "translate"};
    return names[op->attributes.resample.kind];
}

static berth_status infer_resample(operation *op, bt_error *error) {
    const resample_attributes *resample = &op->attributes.resample;
    berth_shape *result = &op->outputs[0].shape;
    result->dims[resample->axis] =
        op->kind == OP_RESAMPLE ? resample->cells.output : resample->cells.input;
    if (resample->kind == RESAMPLE_TRANSLATE) {
        TRY(bt_expect_shape(op, 1, "offsets", BERTH_SHAPE(result->dims[0], 2), error));
    }
    return BERTH_OK;
}

static berth_tensor *resample_gradient(gradient_call *call, int input) {
    const graph_node *node = call->node;
    if (input != 0) {
        return NULL;
    }
    berth_tensor *inputs[] = {call->output_gradients[0], node->inputs[1]};
    return node_output(bt_graph_add_node(call->graph, OP_RESAMPLE_GRAD, &node->op.attributes,
                                         inputs, node->op.input_count));
}

static const char *const kind_words[] = {[RESAMPLE_AVERAGE] = "average",
                                         [RESAMPLE_ENLARGE] = "enlarge",
                                         [RESAMPLE_TRANSLATE] = "translate"};
const char *const bt_interpolation_words[] = {
    [BERTH_INTERPOLATION_NEAREST] = "nearest", [BERTH_INTERPOLATION_BILINEAR] = "bilinear"};
const char *const bt_fill_words[] = {[BERTH_FILL_REFLECT] = "reflect",
                                     [BERTH_FILL_WRAP] = "wrap",
                                     [BERTH_FILL_NEAREST] = "nearest",
                                     [BERTH_FILL_CONSTANT] = "constant"};

static const attribute resample_schema[] = {
    WORD_ATTRIBUTE("kind", resample.kind, kind_words),
    ATTRIBUTE("axis", resample.axis),
    ATTRIBUTE("size", resample.cells.size),
    ATTRIBUTE("stride", resample.cells.stride),
    ATTRIBUTE("before", resample.cells.before),
    WORD_ATTRIBUTE("interpolation", resample.interpolation, bt_interpolation_words),
    WORD_ATTRIBUTE("fill_mode", resample.fill_mode, bt_fill_words),
    ATTRIBUTE("fill_value", resample.fill_value),
    {NULL},
};

const op_descriptor bt_op_resample = {
    .signature = "x, [offsets] -> y",
    .attributes = resample_schema,
    .axes = "i..c,i.->i..c",
    .output_count = 1,
    .infer = infer_resample,
    .gradient = resample_gradient,
    .flops_per_element = 3,
    .function_name = resample_name,
};

const op_descriptor bt_op_resample_grad = {
    .signature = "dy, [offsets] -> dx",
    .attributes = resample_schema,
    .axes = "i..c,i.->i..c",
    .output_count = 1,
    .infer = infer_resample,
    .flops_per_element = 3,
};

static berth_tensor *average(berth_graph *graph, berth_tensor *x, int axis, window_axis cells) {
    if (cells.size == 1 && cells.stride == 1) {
        return x;
    }
    op_attributes attributes = {.resample = {RESAMPLE_AVERAGE, axis, cells}};
    return ADD_OP(graph, OP_RESAMPLE, &attributes, x);
}

berth_tensor *berth_op_average_pool2d(berth_graph *graph, berth_tensor *x, int64_t height,
                                      int64_t width, const berth_window_options *options) {
    HOLD(CONTEXT_OF(graph));
    window_attributes window = {.y.size = height, .x.size = width};
    if (!bt_accepts_images(graph, x, "pooling") ||
        !bt_window_resolve(graph, &window, &x->type.shape, options, true)) {
        return NULL;
    }
    /* The pass along the height has the longer runs, so it gets the larger tensor. */
    return average(graph, average(graph, x, HEIGHT, window.y), WIDTH, window.x);
}

bool bt_accepts_sampling(berth_graph *graph, const berth_tensor *x, const char *subject,
                         berth_interpolation interpolation, berth_fill_mode fill_mode) {
    if ((unsigned)fill_mode > BERTH_FILL_CONSTANT) {
        bt_graph_refuse(graph, "%d is not a berth_fill_mode", (int)fill_mode);
    }
    if (bt_accepts_images(graph, x, subject) &&
        (unsigned)interpolation > BERTH_INTERPOLATION_BILINEAR) {
        bt_graph_refuse(graph, "%d is not a berth_interpolation", (int)interpolation);
    }
    return bt_graph_usable(graph);
}

static berth_tensor *enlarge(berth_graph *graph, berth_tensor *x, int axis, int64_t factor,
                             berth_interpolation interpolation) {
    if (factor < 1 || factor > MAX_WINDOW_STEP) {
        bt_graph_refuse(graph, "a factor of upsampling is from 1 to %d, but got %" PRId64,
                        MAX_WINDOW_STEP, factor);
        return NULL;
    }
    if (x == NULL || factor == 1) {
        return x;
    }
    int64_t size = x->type.shape.dims[axis];
    op_attributes attributes = {
        .resample = {
            RESAMPLE_ENLARGE, axis, {size, size * factor}, interpolation, BERTH_FILL_NEAREST}};
    return ADD_OP(graph, OP_RESAMPLE, &attributes, x);
}

berth_tensor *berth_op_upsample2d(berth_graph *graph, berth_tensor *x, int64_t vertical,
                                  int64_t horizontal, berth_interpolation interpolation) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_sampling(graph, x, "upsampling", interpolation, BERTH_FILL_NEAREST)) {
        return NULL;
    }
    berth_tensor *widened = enlarge(graph, x, WIDTH, horizontal, interpolation);
    return enlarge(graph, widened, HEIGHT, vertical, interpolation);
}

berth_tensor *berth_op_translate2d(berth_graph *graph, berth_tensor *x, berth_tensor *offsets,
                                   berth_interpolation interpolation, berth_fill_mode fill_mode,
                                   double fill_value) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_sampling(graph, x, "a translation", interpolation, fill_mode)) {
        return NULL;
    }
    berth_shape images = x->type.shape;
    for (int axis = WIDTH; axis >= HEIGHT; axis--) {
        window_axis cells = {.input = images.dims[axis], .output = images.dims[axis]};
        op_attributes attributes = {.resample = {RESAMPLE_TRANSLATE, axis, cells, interpolation,
                                                 fill_mode, (float)fill_value}};
        x = ADD_OP(graph, OP_RESAMPLE, &attributes, x, offsets);
    }
    return x;
}
