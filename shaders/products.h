/* What the host and the kernels for products agree on, under the rules of interface.h. */
#ifndef BERTH_SHADERS_PRODUCTS_H
#define BERTH_SHADERS_PRODUCTS_H

#define PASS_DENSE 0
#define PASS_CONV 1
#define PASS_INPUT_GRAD 2
#define PASS_KERNEL_GRAD 3

/* The bits of a tiled product's constant TRAITS. */
#define TRAIT_TRANSPOSE_A 1u /* A is contiguous along M, not K. */
#define TRAIT_TRANSPOSE_B 2u /* B is contiguous along K, not N. */
#define TRAIT_WIDE_A 4u      /* Its contiguous axis is whole, aligned quads of 4 floats. */
#define TRAIT_WIDE_B 8u
#define TRAIT_WIDE_C 16u
#define TRAIT_WHOLE_STEPS \
    32u                   /* A step along K has one tap, or in a kernel gradient one position. */
#define TRAIT_SKIPS 64u   /* Steps that would read only padding are left out. */
#define TRAIT_PHASES 128u /* An input gradient's stride is more than 1. */

/* Three bits each: the axes of a stack of products along which a factor is broadcast. The products
 * are then numbered as pixels are. */
#define TRAIT_A_LACKS 256u
#define TRAIT_B_LACKS 2048u

/* Along each axis, where a step has one tap: half the bits of a mask. */
#define MAX_MASKED_TAPS 16u

/* A divisor that leaves its shift to the kernel, so that the parameters below fit. */
STRUCT(radix) {
    uint value;
    uint multiplier;
};

STRUCT(patch_axis) {
    radix stride;
    uint dilation;
    uint before;
    uint source; /* The size of the image from which patches are read. */
    uint target; /* The size of the image that has a pixel for each patch. */
};

STRUCT(product_parameters) {
    uint m;
    uint n;
    uint k;
    uint splits;
    uint count; /* Of all results in one split. */
    uint has_bias;
    uint tiles_m_multiplier;
    uint tiles_n_multiplier;
    radix parts; /* The products of these sizes: a batch, or a convolution's groups. */
    /* The rest is a convolution's. A patch's elements are numbered by tap row, tap column and
     * channel. Pixels are numbered by image, y and x, or with TRAIT_SKIPS by y, x and image. */
    radix kernel_width;
    radix channels;
    radix middle_digit;
    radix last_digit;
    patch_axis y;
    patch_axis x;
};

#endif
