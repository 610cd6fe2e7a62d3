/* What the host and the kernels agree on: each kernel's parameters and the codes of its modes.
 *
 * This file is compiled as C, as GLSL and as OpenCL C. Whoever includes it defines `uint` and
 * STRUCT. Every field is 4 bytes, so that all three lay a struct out alike, and a struct has at
 * most 128 bytes, which is all that Vulkan promises for push constants.
 */
#ifndef BERTH_SHADERS_INTERFACE_H
#define BERTH_SHADERS_INTERFACE_H

/* Lets a kernel divide numbers below 2^31 by `value` with a multiplication and a shift. */
STRUCT(divisor) {
    uint value;
    uint multiplier;
    uint shift;
};

#define SCAN_TOTALS 0u
#define SCAN_INCLUSIVE 1u
#define SCAN_EXCLUSIVE 2u

#define SCAN_FLOAT_SUM 0u
#define SCAN_FLOAT_PRODUCT 1u
#define SCAN_INT_SUM 2u
#define SCAN_INT_PRODUCT 3u
#define SCAN_INT_MAX 4u

/* The elements that one thread combines: so a million take four passes, and err little. */
#define SCAN_BLOCK 64u

/* This kernel and the next three work on the lines of outer x cells x inner. */
STRUCT(scan_parameters) {
    uint count;
    divisor blocks; /* In a line. */
    divisor inner;
    uint cells;
    uint mode;
    uint reverse;
    uint function;
    uint identity;
};

STRUCT(sort_parameters) {
    uint count;
    divisor held; /* The entries in a line of the source, */
    divisor inner;
    uint result_held; /* and of the result. */
    uint run;
    uint ways;
    uint kept; /* Of each merged run. */
    uint is_first;
    uint holds_floats;
    uint wrap; /* What is added to a negative integer. */
    uint flip; /* The bits that are then inverted, for keys that sort as unsigned words. */
};

/* Each is 0 where the indices are broadcast. */
STRUCT(index_strides) {
    uint outer;
    uint place;
    uint inner;
};

STRUCT(take_parameters) {
    uint count;
    divisor listed; /* The indices of a line. */
    divisor inner;
    uint cells;
    index_strides indices;
};

#define SCATTER_REPLACES 0u
#define SCATTER_ADDS 1u
#define SCATTER_SUMS_BLOCKS 2u
#define SCATTER_ADDS_BLOCKS 3u

STRUCT(scatter_parameters) {
    uint count;
    divisor threads; /* For a line: one for each index, or for each whole block of them. */
    divisor inner;
    uint listed;
    uint cells;
    index_strides indices;
    uint block_shift;
    uint mode;
    uint holds_floats;
    float scale;
};

/* A negative stride is given modulo 2^32. */
STRUCT(copy_parameters) {
    uint count;
    uint from_offset;
    uint to_offset;
    uint dims[8];
    uint from_strides[8];
    uint to_strides[8];
};

#define MAP_AVERAGE 0
#define MAP_ENLARGE 1
#define MAP_TRANSLATE 2

#define EDGE_REFLECT 0
#define EDGE_WRAP 1
#define EDGE_NEAREST 2
#define EDGE_CONSTANT 3

/* The tensors are slices x cells x inner. */
STRUCT(resample_parameters) {
    uint count;
    divisor inner;
    divisor cells; /* Of the tensor that is written. */
    divisor slices_in_image;
    uint offset_column;
    int inputs;
    int outputs;
    int size;
    int stride; /* For enlarging, the factor. */
    int before;
    float fill_value;
};

STRUCT(warp_parameters) {
    uint count;
    divisor channels;
    divisor points;     /* Of one image of the result. */
    uint shares_points; /* Whether all images have the same coordinates. */
    int height;         /* These two are of the images that are read. */
    int width;
    uint is_bilinear;
    uint edge;
    float fill_value;
};

STRUCT(layer_norm_parameters) {
    uint rows;
    uint columns;
    divisor lanes; /* The threads that share a row. */
    uint is_gradient;
    uint centers;
    uint has_gamma;
    uint has_beta;
    float epsilon;
};

#define POOL_FORWARD 0
#define POOL_GRADIENT_BY_CELLS 1
#define POOL_GRADIENT_BY_BLOCKS 2

STRUCT(max_pool_parameters) {
    uint count;
    divisor runs;       /* The threads that share a pixel's channels. */
    divisor grid_width; /* Of the threads. */
    divisor grid_height;
    int input_height;
    int input_width;
    int output_height;
    int output_width;
    int size_y;
    int size_x;
    divisor stride_y;
    divisor stride_x;
    int before_y;
    int before_x;
};

STRUCT(draw_parameters) {
    uint count;
    uint seed_low;
    uint seed_high;
    float offset;
    float scale;
    uint first_block;
    uint per_sample;
};

#endif
