/* Convolutions of volumes. The slices under a window's depth become further channels of one image,
 * so a single convolution of images does all the arithmetic, and no more. */
#include <inttypes.h>

#include "core/graph/constant.h"
#include "core/ops/nn/window.h"
#include "model/layers/images/images.h"

/* Where a convolution's window goes along a depth of `size`. */
static bool resolve_depth(berth_graph *graph, const layer_window *depth, int64_t size,
                          window_axis *axis) {
    window_attributes window = {.y.size = depth->size[0], .x.size = 1};
    if (!bt_graph_usable(graph) ||
        !bt_window_resolve(graph, &window, &BERTH_SHAPE(1, size, 1, 1), &depth->options, false)) {
        return false;
    }
    *axis = window.y;
    if (axis->input > MAX_PLACES || axis->output * axis->size > MAX_PLACES) {
        bt_graph_refuse(graph, "a depth of %" PRId64 " is too large to convolve; use fewer slices",
                        size);
    }
    return bt_graph_usable(graph);
}

/* The slice under each tap of each window. Padding is a slice that does not exist. */
static berth_tensor *tapped_slices(berth_graph *graph, const window_axis *axis) {
    int64_t count = axis->output * axis->size;
    double *slices = bt_graph_alloc(graph, (size_t)count, sizeof *slices);
    for (int64_t i = 0; slices != NULL && i < count; i++) {
        int64_t slice =
            i / axis->size * axis->stride + i % axis->size * axis->dilation - axis->before;
        slices[i] = (double)(slice < 0 ? axis->input : slice);
    }
    return bt_constant(graph, "slices", BERTH_INT32, BERTH_SHAPE(count), slices);
}

/* Exchanges the two middle axes of `x` seen as `blocks`, and gives that the shape `result`. */
static berth_tensor *interleave(berth_graph *graph, berth_tensor *x, berth_shape blocks,
                                berth_shape result) {
    x = berth_op_permute(graph, berth_op_reshape(graph, x, blocks), (const int[]){0, 2, 1, 3}, 4);
    return berth_op_reshape(graph, x, result);
}

static berth_tensor *depth_into_channels(berth_graph *graph, berth_tensor *kernel) {
    const int64_t *sizes = kernel->type.shape.dims;
    return interleave(graph, kernel,
                      BERTH_SHAPE(1, sizes[0], sizes[1] * sizes[2], sizes[3] * sizes[4]),
                      BERTH_SHAPE(sizes[1], sizes[2], sizes[0] * sizes[3], sizes[4]));
}

berth_tensor *bt_conv3d(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                        berth_tensor *bias, const layer_window *depth, const layer_window *plane) {
    const int64_t *sizes = x->type.shape.dims;
    window_axis axis;
    if (!resolve_depth(graph, depth, sizes[1], &axis)) {
        return NULL;
    }
    berth_tensor *slices = berth_op_take(graph, x, tapped_slices(graph, &axis), 1);
    if (slices == NULL) {
        return NULL;
    }
    int64_t count = sizes[0] * axis.output;
    int64_t in_group = kernel->type.shape.dims[3];
    int64_t runs = sizes[2] * sizes[3] * (sizes[4] / in_group);
    berth_tensor *images = interleave(graph, slices, BERTH_SHAPE(count, axis.size, runs, in_group),
                                      BERTH_SHAPE(count, sizes[2], sizes[3], axis.size * sizes[4]));
    return berth_op_conv2d(graph, images, depth_into_channels(graph, kernel), bias,
                           &plane->options);
}

/* Each slice gives an image for each tap, and those that land on one slice are added. */
berth_tensor *bt_conv3d_transpose(berth_graph *graph, berth_tensor *x, berth_tensor *kernel,
                                  const int64_t sizes[3], const layer_window *depth,
                                  const layer_window *plane) {
    int64_t batch = x->type.shape.dims[0];
    window_axis axis;
    if (!resolve_depth(graph, depth, sizes[0], &axis)) {
        return NULL;
    }
    if (axis.output != x->type.shape.dims[1]) {
        bt_graph_refuse(graph, "output_padding must be less than the stride along the depth");
    }
    berth_tensor *images = bt_as_images(graph, x);
    images = berth_op_conv2d_transpose(graph, images, depth_into_channels(graph, kernel), sizes[1],
                                       sizes[2], &plane->options);
    if (images == NULL) {
        return NULL;
    }
    int64_t filters = kernel->type.shape.dims[3];
    int64_t pixels = sizes[1] * sizes[2];
    int64_t count = axis.output * axis.size;
    berth_tensor *parts =
        interleave(graph, images, BERTH_SHAPE(batch * axis.output, pixels, axis.size, filters),
                   BERTH_SHAPE(batch, count, pixels * filters));
    berth_tensor *slices =
        berth_op_reshape(graph, tapped_slices(graph, &axis), BERTH_SHAPE(1, count, 1));
    berth_tensor *zeros = berth_op_fill(graph, BERTH_SHAPE(batch, sizes[0], pixels * filters), 0);
    berth_tensor *sums = berth_op_scatter(graph, zeros, slices, parts, 1, BERTH_SCATTER_ADD);
    return berth_op_reshape(graph, sums,
                            BERTH_SHAPE(batch * sizes[0], sizes[1], sizes[2], filters));
}
