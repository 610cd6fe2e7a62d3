/* Builds a matrix product through the graph API. */
#include "product.h"

#include <stdlib.h>

#include "random_data.h"

double product_flops(product_shape shape) {
    return 2 * (double)shape.m * (double)shape.n * (double)shape.k;
}

static berth_tensor *add_factor(berth_graph *graph, const char *name, int64_t rows, int64_t columns,
                                bool transposed) {
    return berth_graph_input(graph, name, BERTH_FLOAT32,
                             transposed ? BERTH_SHAPE(columns, rows) : BERTH_SHAPE(rows, columns));
}

outcome product_open(product *self, berth_context *context, const char *device,
                     product_shape shape) {
    *self = (product){context, shape};
    STEP(check(context, berth_graph_create(context, "product", &self->graph)));
    berth_tensor *a =
        add_factor(self->graph, "a", shape.m, shape.k, (shape.transpose & BERTH_TRANSPOSE_A) != 0);
    berth_tensor *b =
        add_factor(self->graph, "b", shape.k, shape.n, (shape.transpose & BERTH_TRANSPOSE_B) != 0);
    self->result = berth_op_matmul(self->graph, a, b, NULL, shape.transpose);
    berth_program_options options = berth_program_defaults();
    options.device = device;
    options.expected_runs = INT64_MAX; /* So a search gets all the time that the context allows. */
    STEP(check(context,
               berth_program_create(self->graph, &self->result, 1, &options, &self->program)));

    size_t a_count = (size_t)(shape.m * shape.k);
    size_t b_count = (size_t)(shape.k * shape.n);
    self->a = malloc((a_count + b_count) * sizeof(float));
    if (self->a == NULL) {
        return FAILED("out of memory");
    }
    self->b = self->a + a_count;
    fill_random_floats(self->a, (int64_t)(a_count + b_count));
    STEP(check(context, berth_program_write(self->program, a, self->a, a_count * sizeof(float))));
    return check(context, berth_program_write(self->program, b, self->b, b_count * sizeof(float)));
}

outcome product_run(const product *self, int64_t runs) {
    STEP(check(self->context, berth_program_run(self->program, runs)));
    return check(self->context, berth_program_wait(self->program));
}

void product_close(product *self) {
    berth_program_destroy(self->program);
    berth_graph_destroy(self->graph);
    free(self->a);
}
