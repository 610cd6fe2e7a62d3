/* A matrix product of random values, alone in a program. */
#ifndef BERTH_BENCH_PRODUCT_H
#define BERTH_BENCH_PRODUCT_H

#include "cli/common/program.h"

/* The result is m x n, and each of its values is a sum of k terms. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
    berth_transpose transpose;
} product_shape;

typedef struct {
    berth_context *context;
    product_shape shape;
    float *a; /* Both factors are in one allocation. */
    float *b;
    berth_graph *graph;
    berth_tensor *result;
    berth_program *program;
} product;

double product_flops(product_shape shape);

/* Compiles it, and gives it its factors. Call product_close() whether or not it succeeds. */
outcome product_open(product *self, berth_context *context, const char *device,
                     product_shape shape);

/* Queues the runs and waits for them. */
outcome product_run(const product *self, int64_t runs);

void product_close(product *self);

#endif
