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

STRUCT(sort_parameters) {
    uint count;
    uint chunk_length;
};

/* One chunk of the sorted indices. */
STRUCT(scatter_parameters) {
    uint count; /* Its indices times the width. */
    divisor width;
    uint begin;
    uint end;
    uint table_rows;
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
