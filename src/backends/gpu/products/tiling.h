/* A product for the tiled kernels, and the ways to cut it into tiles and splits. */
#ifndef BERTH_BACKENDS_GPU_PRODUCTS_TILING_H
#define BERTH_BACKENDS_GPU_PRODUCTS_TILING_H

#include "backends/gpu/products/products.h"

typedef struct {
    gpu_kernel kernel;
    int64_t m;
    int64_t n;
    int64_t k; /* The terms in one step. */
    int64_t threads;
    int64_t thread_m; /* The results that a thread keeps in registers. */
    int64_t thread_n;
    int64_t stages;
} tile_shape;

/* The matrices that shaders/operands.glsl describes. */
typedef struct {
    uint32_t pass;
    uint32_t traits;   /* Those that do not depend on the tile. */
    matmul_sizes size; /* Of one part and one phase. */
    int64_t parts;
    int64_t phases;
    int64_t count;                   /* Of all results. */
    int64_t operand_floats;          /* Of A and B as they are stored. */
    int64_t channels;                /* Of one tap. */
    const window_attributes *window; /* NULL for a dense product. */
    int64_t stack[MAX_STACK_AXES];   /* The axes of the parts, if they are a matmul's. */
} tiled_product;

typedef struct {
    const tile_shape *tile;
    int tile_number;
    uint32_t traits;
    int64_t splits;
    int64_t groups;
    double work_share; /* What skipping leaves of the multiply-adds. */
    double cost;
} tiling;

/* Such as "gemm 64x16". The number is less than bt_gpu_tile_count(). */
short_text bt_gpu_tile_name(int number);

/* The tile of a variant of either gemm kernel. */
int bt_gpu_variant_tile(const gpu_variant *variant);

/* The one that turns a tile off, or 0 if a device cannot do without it. */
uint32_t bt_gpu_tile_workaround(int number);

bool bt_gpu_tile_suits(const gpu_limits *limits, int number);

/* Offers a few tilings for each tile that suits the device, with settings for bt_gpu_tiling(). */
void bt_gpu_offer_tilings(const gpu_limits *limits, const tiled_product *product,
                          berth_status (*emit)(lowering *, const int *), candidate_list *list);

tiling bt_gpu_tiling(const gpu_limits *limits, const tiled_product *product, const int *settings);

#endif
