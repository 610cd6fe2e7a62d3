/* Sampling images at given coordinates. Training seldom needs its gradients, since it mostly serves
 * to augment data, so they are made of other ops. */
#include <inttypes.h>

#include "core/graph/constant.h"
#include "core/graph/expression.h"
#include "core/ops/nn/sampling.h"

enum { IMAGES, COORDINATES };

static berth_status infer_warp(operation *op, bt_error *error) {
    const berth_shape *images = &op->inputs[IMAGES].shape;
    const berth_shape *points = &op->inputs[COORDINATES].shape;
    if (points->rank != 4 || points->dims[3] != 2 ||
        (points->dims[0] != images->dims[0] && points->dims[0] != 1)) {
        return FAIL_ARGUMENT(error,
                             "a warp needs coordinates of batch x height x width x 2, with the "
                             "images' batch of %" PRId64 " or one for all, but got %s",
                             images->dims[0], bt_shape_text(points).text);
    }
    if (images->dims[1] * images->dims[2] >= FURTHEST_PIXEL) {
        return FAIL_ARGUMENT(error, "a warp takes images of under 2^30 pixels, but got %s",
                             bt_shape_text(images).text);
    }
    op->outputs[0].shape.dims[1] = points->dims[1];
    op->outputs[0].shape.dims[2] = points->dims[2];
    return BERTH_OK;
}

/* Columns `first`, `first + step` and so on of a matrix, up to but not including `end`. */
static berth_tensor *some_columns(berth_graph *graph, berth_tensor *matrix, int64_t first,
                                  int64_t end, int64_t step) {
    return berth_op_slice(graph, matrix, (const int64_t[]){0, first},
                          (const int64_t[]){INT64_MAX, end}, (const int64_t[]){1, step}, 2);
}

/* The pixels that each point reads along one axis, and their weights. Both broadcast to
 * points x rows of taps x columns of taps. A pixel that is outside the image is negative. */
typedef struct {
    berth_tensor *pixels;
    berth_tensor *weights;
} axis_taps;

static axis_taps find_taps(berth_graph *graph, const graph_node *node, int axis) {
    static const char *const folds[] = {
        [BERTH_FILL_REFLECT] = "minimum(modulo(i, 2 * size), modulo(-1 - i, 2 * size))",
        [BERTH_FILL_WRAP] = "modulo(i, size)",
        [BERTH_FILL_NEAREST] = "minimum(maximum(i, 0), size - 1)",
        [BERTH_FILL_CONSTANT] = "i < size ? i : -1"};
    const warp_attributes *warp = &node->op.attributes.warp;
    bool is_bilinear = warp->interpolation == BERTH_INTERPOLATION_BILINEAR;
    int64_t count = type_count(&node->op.inputs[COORDINATES]) / 2;
    berth_tensor *pairs = berth_op_reshape(graph, node->inputs[COORDINATES], BERTH_SHAPE(count, 2));
    berth_tensor *at = berth_op_reshape(graph, some_columns(graph, pairs, axis, axis + 1, 1),
                                        BERTH_SHAPE(count, 1, 1));
    at = berth_op_clip(graph, at, -FURTHEST_PIXEL, FURTHEST_PIXEL);
    const char *rounding =
        is_bilinear ? "floor(at)" : "a = abs(at); sign(at) * (floor(a) + (a - floor(a) >= 0.5))";
    berth_tensor *whole = bt_graph_formula(graph, rounding, {"at", tensor_term(at)});
    axis_taps taps = {berth_op_cast(graph, whole, BERTH_INT32, 1)};
    if (is_bilinear) {
        berth_shape shape = axis == 0 ? BERTH_SHAPE(2, 1) : BERTH_SHAPE(2);
        berth_tensor *step = bt_constant(graph, "taps", BERTH_INT32, shape, (const double[]){0, 1});
        berth_tensor *fraction = berth_op_subtract(graph, at, whole);
        taps.pixels = berth_op_add(graph, taps.pixels, step);
        taps.weights =
            berth_op_select(graph, step, fraction, berth_op_affine(graph, fraction, -1, 1));
    }
    double size = (double)node->op.inputs[IMAGES].shape.dims[1 + axis];
    taps.pixels = bt_graph_formula(graph, folds[warp->fill_mode], {"i", tensor_term(taps.pixels)},
                                   {"size", number_term(size)});
    return taps;
}

/* Each point's gradient is scattered to the pixels that it read. */
static berth_tensor *image_gradient(berth_graph *graph, const graph_node *node, berth_tensor *dy) {
    const berth_shape *images = &node->op.inputs[IMAGES].shape;
    int64_t batch = images->dims[0];
    int64_t pixels = images->dims[1] * images->dims[2];
    int64_t channels = images->dims[3];
    int64_t grids = node->op.inputs[COORDINATES].shape.dims[0];
    int64_t points = bt_shape_product(&node->op.outputs[0].shape, 1, 3);
    axis_taps rows = find_taps(graph, node, 0);
    axis_taps columns = find_taps(graph, node, 1);
    berth_tensor *places = bt_graph_formula(
        graph, "minimum(row, column) < 0 ? nowhere : row * width + column",
        {"row", tensor_term(rows.pixels)}, {"column", tensor_term(columns.pixels)},
        {"nowhere", number_term((double)pixels)}, {"width", number_term((double)images->dims[2])});
    int64_t taps = node->op.attributes.warp.interpolation == BERTH_INTERPOLATION_BILINEAR ? 4 : 1;
    if (taps > 1) {
        berth_tensor *weights =
            berth_op_reshape(graph, berth_op_multiply(graph, rows.weights, columns.weights),
                             BERTH_SHAPE(grids, points, taps, 1));
        dy = berth_op_reshape(graph, dy, BERTH_SHAPE(batch, points, 1, channels));
        dy = berth_op_multiply(graph, dy, weights);
    }
    places = berth_op_reshape(graph, places, BERTH_SHAPE(grids, points * taps, 1));
    dy = berth_op_reshape(graph, dy, BERTH_SHAPE(batch, points * taps, channels));
    berth_tensor *zeros = berth_op_fill(graph, BERTH_SHAPE(batch, pixels, channels), 0);
    return berth_op_reshape(graph, berth_op_scatter(graph, zeros, places, dy, 1, BERTH_SCATTER_ADD),
                            *images);
}

/* Along each axis the result is linear between whole coordinates, so its slope is a difference of
 * two more warps. */
static berth_tensor *coordinate_gradient(berth_graph *graph, const graph_node *node,
                                         berth_tensor *dy) {
    berth_tensor *at = node->inputs[COORDINATES];
    berth_shape part_shape = at->type.shape;
    part_shape.dims[3] = 1;
    berth_tensor *parts[2];
    for (int axis = 0; axis < 2; axis++) {
        berth_tensor *step = bt_constant(graph, "step", BERTH_FLOAT32, BERTH_SHAPE(2),
                                         (const double[]){axis == 0, axis == 1});
        berth_tensor *before = berth_op_select(graph, step, berth_op_floor(graph, at), at);
        berth_tensor *after = berth_op_add(graph, before, step);
        before = ADD_OP(graph, OP_WARP, &node->op.attributes, node->inputs[IMAGES], before);
        after = ADD_OP(graph, OP_WARP, &node->op.attributes, node->inputs[IMAGES], after);
        berth_tensor *slope = berth_op_subtract(graph, after, before);
        parts[axis] = bt_sum_to_shape(graph, berth_op_multiply(graph, dy, slope), part_shape);
    }
    return berth_op_concatenate(graph, parts, 2, -1);
}

static berth_tensor *warp_gradient(gradient_call *call, int input) {
    if (input == IMAGES) {
        return image_gradient(call->graph, call->node, call->output_gradients[0]);
    }
    return call->node->op.attributes.warp.interpolation == BERTH_INTERPOLATION_BILINEAR
               ? coordinate_gradient(call->graph, call->node, call->output_gradients[0])
               : NULL;
}

static void letter_warp(lettered_op *self) {
    bool shares = self->op.inputs[COORDINATES].shape.dims[0] == 1;
    bt_spell_axes(self, shares ? "i..c,.yx.->iyxc" : "i..c,iyx.->iyxc");
}

const op_descriptor bt_op_warp = {
    .signature = "x, coordinates -> y",
    .attributes =
        SCHEMA(WORD_ATTRIBUTE("interpolation", warp.interpolation, bt_interpolation_words),
               WORD_ATTRIBUTE("fill_mode", warp.fill_mode, bt_fill_words),
               ATTRIBUTE("fill_value", warp.fill_value)),
    .letter = letter_warp,
    .output_count = 1,
    .infer = infer_warp,
    .gradient = warp_gradient,
    .flops_per_element = 8,
    .rated_as = OP_SOFTMAX,
};

berth_tensor *berth_op_warp2d(berth_graph *graph, berth_tensor *x, berth_tensor *coordinates,
                              berth_interpolation interpolation, berth_fill_mode fill_mode,
                              double fill_value) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_accepts_sampling(graph, x, "a warp", interpolation, fill_mode)) {
        return NULL;
    }
    op_attributes attributes = {.warp = {interpolation, fill_mode, (float)fill_value}};
    return ADD_OP(graph, OP_WARP, &attributes, x, coordinates);
}

/* 0, 1, 2 and so on, along the first axis of `shape`, whose others are 1. */
static formula_term counting(berth_graph *graph, const char *name, berth_shape shape) {
    double *values = bt_graph_alloc(graph, (size_t)shape.dims[0], sizeof *values);
    for (int64_t i = 0; values != NULL && i < shape.dims[0]; i++) {
        values[i] = (double)i;
    }
    return tensor_term(bt_constant(graph, name, BERTH_FLOAT32, shape, values));
}

/* Some of each transform's numbers, ready to be broadcast over an image. */
static formula_term coefficients(berth_graph *graph, berth_tensor *transforms, int64_t first,
                                 int64_t end, int64_t step) {
    berth_tensor *some = some_columns(graph, transforms, first, end, step);
    berth_shape shape = berth_tensor_shape(some);
    return tensor_term(
        berth_op_reshape(graph, some, BERTH_SHAPE(shape.dims[0], 1, 1, shape.dims[1])));
}

berth_tensor *berth_op_transform_grid(berth_graph *graph, berth_tensor *transforms, int64_t height,
                                      int64_t width) {
    HOLD(CONTEXT_OF(graph));
    if (!bt_graph_accepts(graph, transforms)) {
        return NULL;
    }
    const tensor_type *type = &transforms->type;
    bt_error cause;
    if (type->dtype != BERTH_FLOAT32 || type->shape.rank != 2 || type->shape.dims[1] != 8) {
        bt_graph_refuse(graph, "transforms are batch x 8 of float32, but got %s of %s",
                        bt_shape_text(&type->shape).text, berth_dtype_name(type->dtype));
    } else if (bt_shape_check(&BERTH_SHAPE(type->shape.dims[0], height, width, 2), &cause) !=
               BERTH_OK) {
        bt_graph_fail(graph, &cause);
    }
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    /* Each pair is from b and then from a, since a row comes before a column. */
    return bt_graph_formula(graph, "(ba0 * x + ba1 * y + ba2) / (c0 * x + c1 * y + 1)",
                            {"ba0", coefficients(graph, transforms, 3, INT64_MIN, -3)},
                            {"ba1", coefficients(graph, transforms, 4, INT64_MIN, -3)},
                            {"ba2", coefficients(graph, transforms, 5, INT64_MIN, -3)},
                            {"c0", coefficients(graph, transforms, 6, 7, 1)},
                            {"c1", coefficients(graph, transforms, 7, 8, 1)},
                            {"y", counting(graph, "rows", BERTH_SHAPE(height, 1, 1))},
                            {"x", counting(graph, "columns", BERTH_SHAPE(width, 1))});
}
