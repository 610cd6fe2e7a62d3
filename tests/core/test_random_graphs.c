/* Seeded random graphs, with their gradients, on every backend and with each optimization on and
 * off. */
#include "base/numbers.h"
#include "support/support.h"

enum { SEEDS = 12, NODES = 14, LEAVES = 2 * NODES + 1 };

/* Every tensor is a batch of images, so that any op can follow any other. */
typedef struct {
    berth_graph *graph;
    uint64_t random;
    berth_tensor *made[NODES + 1];
    size_t count;
    berth_tensor *leaves[LEAVES];
    size_t leaf_count;
} builder;

static int64_t pick(builder *self, int64_t low, int64_t high) {
    return low + random_bits(&self->random) % (high - low + 1);
}

static berth_tensor *leaf(builder *self, berth_shape shape, float size) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = random_between(&self->random, -size, size);
    }
    self->leaves[self->leaf_count] = constant(self->graph, shape, values);
    free(values);
    return self->leaves[self->leaf_count++];
}

/* An earlier tensor that agrees with `shape` in its first axes, which `x` itself does. */
static berth_tensor *partner(builder *self, berth_shape shape, size_t axes) {
    for (size_t i = (size_t)pick(self, 0, (int64_t)self->count - 1);; i = (i + 1) % self->count) {
        berth_shape other = berth_tensor_shape(self->made[i]);
        if (memcmp(other.dims, shape.dims, axes * sizeof *shape.dims) == 0) {
            return self->made[i];
        }
    }
}

static berth_tensor *add_product(builder *self, berth_tensor *x, berth_shape shape) {
    int64_t depth = shape.dims[3];
    int64_t filters = pick(self, 1, 20);
    int64_t side = pick(self, 0, 3);
    berth_tensor *bias = leaf(self, BERTH_SHAPE(filters), 0.5F);
    float size = 2 / sqrtf((float)(depth * (side * side + 1)));
    if (side == 0) {
        berth_tensor *rows =
            berth_op_reshape(self->graph, x, BERTH_SHAPE(berth_shape_count(shape) / depth, depth));
        rows = berth_op_matmul(self->graph, rows, leaf(self, BERTH_SHAPE(depth, filters), size),
                               bias, 0);
        shape.dims[3] = filters;
        return berth_op_reshape(self->graph, rows, shape);
    }
    x = berth_op_pad2d(self->graph, x, (const int64_t[]){side - 1, 0, 0, side - 1});
    return berth_op_conv2d(self->graph, x,
                           leaf(self, BERTH_SHAPE(side, side, depth, filters), size), bias, NULL);
}

static berth_tensor *normalize(builder *self, berth_tensor *x, berth_shape shape) {
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(self->graph, x, &mean, &variance);
    berth_tensor *gamma = leaf(self, BERTH_SHAPE(shape.dims[3]), 1);
    return berth_op_batch_norm(self->graph, x, mean, variance, gamma,
                               leaf(self, BERTH_SHAPE(shape.dims[3]), 1), 0.1);
}

static berth_tensor *add_node(builder *self) {
    static berth_tensor *(*const functions[])(berth_graph *, berth_tensor *) = {
        berth_op_relu, berth_op_tanh, berth_op_sigmoid,
        berth_op_gelu, berth_op_silu, berth_op_softmax};
    static berth_tensor *(*const pairings[])(berth_graph *, berth_tensor *, berth_tensor *) = {
        berth_op_add, berth_op_subtract, berth_op_multiply};
    berth_tensor *x =
        self->made[pick(self, 0, 3) > 0 ? self->count - 1
                                        : (size_t)pick(self, 0, (int64_t)self->count - 1)];
    berth_shape shape = berth_tensor_shape(x);
    switch (pick(self, 0, 9)) {
    case 0:
    case 1:
    case 2:
        return add_product(self, x, shape);
    case 3:
        return normalize(self, x, shape);
    case 4: {
        berth_tensor *other = partner(self, shape, 4);
        return pairings[pick(self, 0, COUNT_OF(pairings) - 1)](self->graph, x, other);
    }
    case 5:
        return berth_op_concatenate(self->graph, (berth_tensor *[]){x, partner(self, shape, 3)}, 2,
                                    3);
    case 6:
        return shape.dims[1] < 4 || shape.dims[2] < 4
                   ? berth_op_reverse(self->graph, x, 1)
                   : berth_op_average_pool2d(self->graph, x, 2, 2, NULL);
    default:
        return functions[pick(self, 0, COUNT_OF(functions) - 1)](self->graph, x);
    }
}

typedef struct {
    float *values; /* The loss, and then each leaf's gradient. */
    size_t count;
} outcome;

static outcome run(berth_context *context, uint64_t seed, const char *device_name) {
    builder self = {make_graph(context), seed};
    int64_t height = pick(&self, 3, 12);
    int64_t width = pick(&self, 3, 12);
    self.made[self.count++] = leaf(&self, BERTH_SHAPE(3, height, width, pick(&self, 1, 9)), 1);
    berth_tensor *outputs[LEAVES + 1] = {berth_op_fill(self.graph, BERTH_SCALAR, 0)};
    for (; self.count <= NODES; self.count++) {
        berth_tensor *next = self.made[self.count] = add_node(&self);
        EXPECT_OK(context, berth_graph_status(self.graph));
        if (self.count == NODES || pick(&self, 0, 3) == 0) {
            next = berth_op_mean(self.graph, berth_op_square(self.graph, next), 0, 3);
            outputs[0] = berth_op_add(self.graph, outputs[0],
                                      berth_op_reshape(self.graph, next, BERTH_SCALAR));
        }
    }
    EXPECT_OK(context, berth_graph_gradients(self.graph, outputs[0], self.leaves, self.leaf_count,
                                             outputs + 1));
    berth_program *program = make_program(self.graph, outputs, self.leaf_count + 1, device_name);
    EXPECT_OK(context, berth_program_run(program, 2));
    outcome result = {0};
    for (size_t i = 0; i <= self.leaf_count; i++) {
        result.count += (size_t)berth_shape_count(berth_tensor_shape(outputs[i]));
    }
    float *place = result.values = test_memory(result.count, sizeof(float));
    for (size_t i = 0; i <= self.leaf_count; i++) {
        size_t count = (size_t)berth_shape_count(berth_tensor_shape(outputs[i]));
        EXPECT_OK(context, berth_program_read(program, outputs[i], place, count * sizeof *place));
        place += count;
    }
    berth_program_destroy(program);
    berth_graph_destroy(self.graph);
    return result;
}

static void backends_agree_with_fusion_and_memory_reuse_on_and_off(void **state) {
    berth_context *context = *state;
    test_switches *switches = &context->settings.switches;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        switches->compiler.unfused = switches->compiler.separate_buffers = true;
        outcome expected = run(context, seed, "reference");
        for (const char *const *name = test_backends; *name != NULL; name++) {
            for (int form = 0; form < 4 && is_sampled(seed, (int)min_of(case_stride(*name), SEEDS));
                 form++) {
                switches->compiler.unfused = form & 1;
                switches->compiler.separate_buffers = form & 2;
                outcome found = run(context, seed, *name);
                double error =
                    fmax(relative_error(found.values, expected.values, 1),
                         relative_error(found.values + 1, expected.values + 1, expected.count - 1));
                EXPECT(error < 1e-5, "seed %d on %s is off by %g, with fusion %s and reuse %s",
                       (int)seed, *name, error, switches->compiler.unfused ? "off" : "on",
                       switches->compiler.separate_buffers ? "off" : "on");
                free(found.values);
            }
        }
        free(expected.values);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(backends_agree_with_fusion_and_memory_reuse_on_and_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
