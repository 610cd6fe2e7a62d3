/* Matrix products and convolutions. Each family of kernels offers candidates for an op, with a
 * cost, and choice.c ranks them. */
#ifndef BERTH_BACKENDS_GPU_PRODUCTS_PRODUCTS_H
#define BERTH_BACKENDS_GPU_PRODUCTS_PRODUCTS_H

#include "backends/gpu/lowering.h"
#include "shaders/products.h"

enum { CANDIDATE_SETTINGS = 4, MAX_CANDIDATES = 64 };

/* One way to run the op. It must not depend on the op's epilogue, which it applies. */
typedef struct {
    double cost; /* A sum of bt_gpu_cost(). */
    /* Gives `self->choice` a name that no other candidate has. */
    berth_status (*emit)(lowering *self, const int *settings);
    int settings[CANDIDATE_SETTINGS];
} product_candidate;

typedef struct {
    product_candidate items[MAX_CANDIDATES]; /* The cheapest first. */
    int count;
} candidate_list;

/* Puts a candidate after all that cost no more. A full list drops its dearest. */
void bt_gpu_offer(candidate_list *list, product_candidate candidate);

/* The families. Each offers nothing for an op that it does not suit. */
void bt_gpu_offer_tiled(const lowering *self, candidate_list *list);
void bt_gpu_offer_winograd(const lowering *self, candidate_list *list);
void bt_gpu_offer_direct(const lowering *self, candidate_list *list);

/* What one dispatch does. */
typedef struct {
    double threads;
    double instructions; /* Of each thread. */
    double round_trips;  /* How often each thread has to wait for memory. */
    double floats;       /* Read from and written to memory, without those that a cache serves. */
} dispatch_work;

/* The cycles that a dispatch would take on a typical GPU with as many units, its launch included.
 * It serves only to rank candidates. */
double bt_gpu_cost(const gpu_limits *limits, dispatch_work work);

/* The same for adding `splits` partial results of `count` floats each: nothing, if there is one. */
double bt_gpu_cost_of_splits(const gpu_limits *limits, int64_t splits, int64_t count);

/* C = A B for each of `batch` sets of dense matrices, which lie one after another in their spans.
 * It has no bias and no epilogue. */
typedef struct {
    int64_t batch;
    matmul_sizes size;
    bool transpose_a;
    bool transpose_b;
    int rank; /* 0 for the tiling that promises most, 1 for the next, and so on. */
    buffer_span a;
    buffer_span b;
    buffer_span c;
} batched_product;

/* Ignores the spans. It is infinite if there is no tiling of that rank. */
double bt_gpu_batched_cost(const gpu_limits *limits, const batched_product *part);

/* Appends the tiling's name, such as "gemm 64x64 split-K 2", to the choice's. */
berth_status bt_gpu_emit_batched(lowering *self, const batched_product *part);

#endif
