/* What the host and the kernels for direct convolutions agree on, under the rules of interface.h.
 */
#ifndef BERTH_SHADERS_DIRECT_H
#define BERTH_SHADERS_DIRECT_H

#include "products.h"

/* The images that a thread has at one pixel, in the direct and narrow kernels. They share the
 * thread's weights, and have the same taps inside the image. */
#define THREAD_IMAGES 4u

/* Which of the source's channels four neighbouring columns of the result read. */
#define SOURCE_SHARED 0u   /* The same, because they are in one group. */
#define SOURCE_QUAD 1u     /* Four neighbours: each group has one channel and one filter. */
#define SOURCE_GATHERED 2u /* Any. */

/* The threads that share a pixel in the narrow kernel: one for each of the most sums it has. */
#define NARROW_COLUMNS 4u
#define NARROW_LANES (THREAD_IMAGES * NARROW_COLUMNS)

/* The rows of a kernel's gradient that a thread has: all of a 3x3 window's on one channel. */
#define GRADIENT_ROWS 9u

/* A group in the kernel's gradient: quads that make up 128 bytes, by pixels. */
#define GRADIENT_QUADS 8u
#define GRADIENT_PIXELS 16u

/* One axis of a window that slides over a source image, and stops at each pixel of a grid. */
STRUCT(sliding_axis) {
    divisor grid;
    uint source;
    uint size;
    divisor stride;
    uint dilation;
    uint before;
};

/* The source is x, or dy for the input gradient. The result's channels are called columns. */
STRUCT(direct_parameters) {
    sliding_axis y;
    sliding_axis x;
    divisor runs; /* The threads that a pixel's columns are shared among. */
    divisor group_columns;
    uint columns;
    uint depth; /* The source's channels in a group. */
    uint images;
    uint has_bias;
};

STRUCT(gradient_axis) {
    divisor grid;
    uint source;
    uint stride;
    uint dilation;
    uint before;
};

/* A kernel is a matrix with a row for each tap and each channel of a group. */
STRUCT(direct_gradient_parameters) {
    gradient_axis y;
    gradient_axis x;
    divisor kernel_width;
    divisor depth;
    divisor group_columns;
    divisor quads;
    divisor row_tiles;
    uint rows;
    uint columns;
    uint images;
};

#endif
