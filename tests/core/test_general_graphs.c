/* Seeded random graphs of NumPy-style ops. With fusion and rewriting on and off, every backend must
 * give the reference's loss and gradients, as must two that share the first axis out, and those
 * must agree with finite differences.
 *
 * Whatever jumps, such as a comparison or an index, is computed exactly from *keys*, which are not
 * differentiated. So rounding cannot send two backends different ways. */
#include "base/numbers.h"
#include "core/graph/expression.h"
#include "support/support.h"

enum { SEEDS = 16, STEPS = 9, MAX_LEAVES = 4 * STEPS + 1, DIRECTIONS = 4 };

/* Every tensor that is handed on has three axes. */
typedef struct {
    berth_graph *graph;
    uint64_t random;
    berth_tensor *made[STEPS + 1];
    size_t count;
    berth_tensor *leaves[MAX_LEAVES];
    size_t leaf_count;
    berth_tensor *outputs[MAX_LEAVES + 1]; /* The loss, and each leaf's gradient. */
} builder;

static int pick(builder *self, int64_t low, int64_t high) {
    return (int)(low + random_bits(&self->random) % (high - low + 1));
}

/* Values from -3 to 3 that are multiples of `unit`, or if that is 0 any from -1 to 1. */
static berth_tensor *drawn(builder *self, berth_shape shape, float unit) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        float value = random_between(&self->random, -1, 1);
        values[i] = unit == 0 ? value : unit * roundf(3 * value / unit);
    }
    berth_tensor *tensor = constant(self->graph, shape, values);
    free(values);
    return tensor;
}

static berth_tensor *leaf(builder *self, berth_shape shape) {
    return self->leaves[self->leaf_count++] = drawn(self, shape, 0);
}

static berth_tensor *integers(builder *self, berth_shape shape) {
    return berth_op_cast(self->graph, drawn(self, shape, 1), BERTH_INT32, 1);
}

static berth_shape narrowed(builder *self, berth_shape shape) {
    for (int axis = 0; axis < 3; axis++) {
        shape.dims[axis] = pick(self, 0, 2) == 0 ? 1 : shape.dims[axis];
    }
    return shape.dims[0] == 1 ? BERTH_SHAPE(shape.dims[1], shape.dims[2]) : shape;
}

/* a is the latest tensor, b a leaf, j and k are keys, and m and n are keys of int32. */
static const char *const formulas[] = {
    "a * b + a / (2 + square(b)) - reciprocal(2 + sin(a))",
    "minimum(a, b) - maximum(a * a, b) + abs(a - b)",
    "power(1.5 + sin(a), b) * rsqrt(2 + cos(b))",
    "atan2(a, 2 + b) + atan(a) * tan(b)",
    "asin(0.8 * b) * a + acos(0.8 * tanh(a))",
    "sinh(b) * a - cosh(tanh(a)) + asinh(3 * a)",
    "acosh(2 + a * a) * atanh(0.8 * b)",
    "erf(a) * erfc(b) + expm1(b) * log1p(a * a)",
    "j < k ? a : j == k ? b : a * b",
    "logical_and(j, k) * a + logical_or(j <= 0, logical_not(k)) * b - logical_xor(j != 1, k) * a",
    "greater_equal(j, k) * a + greater(j, k) * b + is_nan(sqrt(j)) * a - is_finite(1 / k) * b",
    "floor(j) * a + ceil(k) * b + round(j) * trunc(k) * a * b + sign(j) * a",
    "modulo(j + 0.25 + 0.2 * tanh(a), 1.5) + floor_divide(j, 1.5) * b",
    "modulo(m * n + 1, 3) ? a : floor_divide(m - n, 2) < 0 ? b : negative(a)",
    "bitwise_and(m, 1) ? a : bitwise_xor(bitwise_or(m, n), 3) > 0 ? b : 0",
    "left_shift(n, 1) > right_shift(m, 1) ? b : a",
    "power(abs(m), 2) > minimum(m, n) * maximum(-m, n) + 3 ? a * b : a",
    "a * tanh(softplus(a)) + gelu(b) * silu(a)",
    "exp(sin(a)) * b + exp(sin(a)) * sqrt(square(2) * 1)",
};

static berth_tensor *add_formula(builder *self, berth_tensor *x, const char *text) {
    named_term names[] = {{"a", tensor_term(x)}, {"b"}, {"j"}, {"k"}, {"m"}, {"n"}, {NULL}};
    for (int i = 1; names[i].name != NULL; i++) {
        berth_shape shape = narrowed(self, x->type.shape);
        if (bt_text_mentions(text, names[i].name)) {
            names[i].is =
                tensor_term(i == 1 ? leaf(self, shape)
                                   : (i < 4 ? drawn(self, shape, 0.5F) : integers(self, shape)));
        }
    }
    return bt_graph_evaluate(self->graph, text, names);
}

static berth_tensor *add_reduction(builder *self, berth_tensor *x, berth_reduction reduction) {
    berth_graph *graph = self->graph;
    int first = pick(self, 0, 2);
    const int axes[] = {first, (first + pick(self, 1, 2)) % 3};
    size_t count = (size_t)pick(self, 1, 2);
    berth_tensor *reduced = NULL;
    if (reduction >= BERTH_REDUCE_ANY) {
        reduced =
            berth_op_reduce(graph, drawn(self, x->type.shape, 2), reduction, axes, count, true);
        return berth_op_multiply(
            graph, x, berth_op_cos(graph, berth_op_cast(graph, reduced, BERTH_FLOAT32, 1)));
    }
    berth_tensor *near_one =
        berth_op_affine(graph, berth_op_add(graph, x, leaf(self, x->type.shape)), 0.1, 1);
    reduced = berth_op_reduce(graph, near_one, reduction, axes, count, true);
    return berth_op_add(graph, x, berth_op_asinh(graph, reduced));
}

static berth_tensor *add_slice(builder *self, berth_tensor *x, bool updates) {
    const berth_shape *shape = &x->type.shape;
    const int64_t starts[] = {-1, shape->dims[1] > 2, INT64_MAX};
    const int64_t steps[] = {-1, 1, shape->dims[2] > 4 ? -2 : -1};
    berth_tensor *part = berth_op_slice(self->graph, x, starts, NULL, steps, 3);
    return !updates ? part
                    : berth_op_slice_update(self->graph, x, berth_op_sin(self->graph, part), starts,
                                            NULL, steps, 3);
}

static berth_tensor *add_indexing(builder *self, berth_tensor *x, int form) {
    berth_graph *graph = self->graph;
    int axis = pick(self, 0, 2);
    berth_shape shape = x->type.shape;
    shape.dims[axis] = pick(self, 2, 7);
    berth_tensor *indices = integers(self, form == 0 ? BERTH_SHAPE(shape.dims[axis]) : shape);
    if (form < 2) {
        return (form == 0 ? berth_op_take : berth_op_take_along_axis)(graph, x, indices, axis);
    }
    return berth_op_scatter(graph, x, indices, leaf(self, shape), axis,
                            form == 2 ? BERTH_SCATTER_ADD : BERTH_SCATTER_REPLACE);
}

/* Distinct keys decide the order, which the rest is too small to change. */
static berth_tensor *add_sorting(builder *self, berth_tensor *x, int form) {
    berth_graph *graph = self->graph;
    int axis = form == 2 ? 2 : pick(self, 0, 2);
    berth_tensor *order =
        berth_op_argsort(graph, drawn(self, x->type.shape, 0.5F), axis, form == 0);
    if (form == 0) {
        return berth_op_take_along_axis(graph, x, order, axis);
    }
    berth_tensor *keyed =
        bt_graph_formula(graph, "0.2 * k + 0.09 * tanh(a)", {"a", tensor_term(x)},
                         {"k", tensor_term(berth_op_cast(graph, order, BERTH_FLOAT32, 1))});
    berth_tensor *values = NULL;
    berth_tensor *places = NULL;
    if (form == 2) {
        berth_op_top_k(graph, keyed, (x->type.shape.dims[2] + 1) / 2, &values, &places);
    }
    return berth_op_affine(graph, form == 2 ? values : berth_op_sort(graph, keyed, axis, false), 3,
                           -1);
}

/* Each has a pattern for the rewriting pass to find. */
static berth_tensor *add_product(builder *self, berth_tensor *x, int form) {
    berth_graph *graph = self->graph;
    const int64_t *sizes = x->type.shape.dims;
    int64_t width = pick(self, 2, 19);
    if (form == 0) {
        berth_tensor *other =
            leaf(self, BERTH_SHAPE(pick(self, 0, 1) ? sizes[0] : 1, width, sizes[2]));
        x = berth_op_batched_matmul(graph, x,
                                    berth_op_permute(graph, other, (const int[]){0, 2, 1}, 3),
                                    BERTH_TRANSPOSE_NONE);
    } else if (form == 1) {
        x = berth_op_batched_matmul(graph, x, leaf(self, BERTH_SHAPE(sizes[2], width)),
                                    BERTH_TRANSPOSE_NONE);
    } else {
        x = berth_op_reshape(graph, berth_op_pad(graph, x, 1, 2, 0),
                             BERTH_SHAPE(sizes[0], 1, sizes[1] + 2, sizes[2]));
        x = berth_op_conv2d(graph, x, leaf(self, BERTH_SHAPE(1, 3, sizes[2], width)), NULL, NULL);
        x = berth_op_reshape(graph, x, BERTH_SHAPE(sizes[0], sizes[1], width));
    }
    return berth_op_asinh(graph, berth_op_add(graph, x, leaf(self, BERTH_SHAPE(width))));
}

static berth_tensor *add_warp(builder *self, berth_tensor *x) {
    berth_graph *graph = self->graph;
    const int64_t *sizes = x->type.shape.dims;
    berth_shape grid = BERTH_SHAPE(1, 3, 4, 2);
    berth_tensor *whole = drawn(self, grid, 1);
    berth_tensor *places =
        berth_op_add(graph, whole, berth_op_affine(graph, leaf(self, grid), 0.3, 0.5));
    x = berth_op_warp2d(
        graph, berth_op_reshape(graph, x, BERTH_SHAPE(1, sizes[0], sizes[1], sizes[2])), places,
        BERTH_INTERPOLATION_BILINEAR, (berth_fill_mode)pick(self, 0, 3), 0.5);
    return berth_op_reshape(graph, x, BERTH_SHAPE(3, 4, sizes[2]));
}

static berth_tensor *add_other(builder *self, berth_tensor *x, int form) {
    berth_graph *graph = self->graph;
    berth_shape row = BERTH_SHAPE(x->type.shape.dims[2]);
    int choice = pick(self, 0, 11);
    switch (form) {
    case 0:
        return berth_op_asinh(graph,
                              berth_op_cumsum(graph, x, choice % 3, choice / 3 % 2, choice / 6));
    case 1:
        x = berth_op_affine(graph, berth_op_tanh(graph, x), 0.2, 1);
        return berth_op_cumprod(graph, x, choice % 3, choice / 3 % 2, choice / 6);
    case 2: {
        berth_tensor *gamma = leaf(self, row);
        return berth_op_layer_norm(graph, x, gamma, leaf(self, row), 0.5);
    }
    case 3:
        return berth_op_rms_norm(graph, x, leaf(self, row), 0.5);
    case 4:
        x = berth_op_permute(graph, x, (const int[]){1, 2, 0}, 3);
        return berth_op_permute(graph, x,
                                choice % 2 ? (const int[]){2, 0, 1} : (const int[]){0, 2, 1}, 3);
    case 5:
        return berth_op_add(graph, x, berth_op_broadcast_to(graph, leaf(self, row), x->type.shape));
    case 6: {
        berth_tensor *key = berth_op_stop_gradient(graph, drawn(self, row, 0.5F));
        return berth_op_multiply(graph, x, berth_op_cos(graph, key));
    }
    default:
        return add_warp(self, x);
    }
}

enum {
    REDUCTIONS = BERTH_REDUCE_ARGMIN + 1,
    SLICES = REDUCTIONS + 2,
    INDEXINGS = SLICES + 4,
    SORTINGS = INDEXINGS + 3,
    PRODUCTS = SORTINGS + 3,
    OTHERS = PRODUCTS + 8,
    FORMS = OTHERS + COUNT_OF(formulas),
    FORM_STRIDE = 17 /* It shares no factor with that, so the seeds go through all forms in turn. */
};

_Static_assert(FORMS % FORM_STRIDE != 0 && SEEDS * STEPS >= 3 * FORMS,
               "each form comes three times");

static berth_tensor *add_step(builder *self, berth_tensor *x, int form) {
    if (form < REDUCTIONS) {
        return add_reduction(self, x, (berth_reduction)form);
    }
    if (form < INDEXINGS) {
        return form < SLICES ? add_slice(self, x, form > REDUCTIONS)
                             : add_indexing(self, x, form - SLICES);
    }
    if (form < PRODUCTS) {
        return form < SORTINGS ? add_sorting(self, x, form - INDEXINGS)
                               : add_product(self, x, form - SORTINGS);
    }
    return form < OTHERS
               ? add_other(self, x, form - PRODUCTS)
               : berth_op_asinh(self->graph, add_formula(self, x, formulas[form - OTHERS]));
}

static void build(builder *self, berth_context *context, int seed) {
    *self = (builder){make_graph(context), (uint64_t)seed + 1};
    berth_graph *graph = self->graph;
    berth_shape shape = {3};
    for (int axis = 0; axis < 3; axis++) {
        shape.dims[axis] = pick(self, 3, 4 + 8 * axis);
    }
    self->made[self->count++] = leaf(self, shape);
    berth_graph_mark_batch(graph, self->made[0]);
    berth_tensor *loss = berth_op_fill(graph, BERTH_SCALAR, 0);
    for (int step = 0; step < STEPS; step++) {
        berth_tensor *x = self->made[self->count - 1 - (step > 0 && pick(self, 0, 4) == 0)];
        x = self->made[self->count++] =
            add_step(self, x, (seed * STEPS + step) * FORM_STRIDE % FORMS);
        EXPECT_OK(context, berth_graph_status(graph));
        berth_tensor *weighted = berth_op_multiply(graph, x, drawn(self, x->type.shape, 0));
        loss = berth_op_add(
            graph, loss,
            berth_op_mean(graph, berth_op_exp(graph, berth_op_sin(graph, weighted)), 0, -1));
    }
    self->outputs[0] = loss;
    EXPECT_OK(context, berth_graph_gradients(graph, loss, self->leaves, self->leaf_count,
                                             self->outputs + 1));
}

static size_t value_count(const builder *self) {
    size_t count = 0;
    for (size_t i = 0; i <= self->leaf_count; i++) {
        count += (size_t)type_count(&self->outputs[i]->type);
    }
    return count;
}

/* The loss and the gradients, one after another. */
static float *run(const builder *self, const char *device_name, compiler_overrides without) {
    berth_context *context = self->graph->context;
    context->settings.switches.compiler = without;
    berth_program *program =
        make_program(self->graph, self->outputs, self->leaf_count + 1, device_name);
    EXPECT_OK(context, berth_program_run(program, 2));
    float *values = test_memory(value_count(self), sizeof(float));
    float *place = values;
    for (size_t i = 0; i <= self->leaf_count; i++) {
        const tensor_type *type = &self->outputs[i]->type;
        EXPECT_OK(context,
                  berth_program_read(program, self->outputs[i], place, (size_t)type_bytes(type)));
        place += type_count(type);
    }
    berth_program_destroy(program);
    return values;
}

/* Adds `distance` times a direction to the leaves, and returns the loss there. */
static double move_leaves(const builder *self, berth_program *forward, const float *direction,
                          float distance) {
    berth_context *context = self->graph->context;
    for (size_t i = 0; i < self->leaf_count; i++) {
        const berth_tensor *moved = self->leaves[i];
        size_t bytes = (size_t)type_bytes(&moved->type);
        float *values = test_memory(bytes, 1);
        EXPECT_OK(context, berth_variable_read(moved->variable, values, bytes));
        for (int64_t e = 0; e < type_count(&moved->type); e++) {
            values[e] += distance * *direction++;
        }
        EXPECT_OK(context, berth_variable_write(moved->variable, values, bytes));
        free(values);
    }
    float loss = 0;
    EXPECT_OK(context, berth_program_run(forward, 1));
    EXPECT_OK(context, berth_program_read(forward, self->outputs[0], &loss, sizeof loss));
    return loss;
}

/* Each element moves by the sign of its gradient or, one time in four, against it. The terms then
 * do not cancel, and a float loss resolves the change. */
static void check_differences(builder *self, const float *gradients, int seed) {
    const float step = 1.0F / 1024; /* A longer one crosses the kinks of minimum and abs. */
    size_t count = value_count(self) - 1;
    float *direction = test_memory(count, sizeof *direction);
    berth_program *forward = make_program(self->graph, self->outputs, 1, "reference");
    for (int round = 0; round < DIRECTIONS; round++) {
        double predicted = 0;
        for (size_t i = 0; i < count; i++) {
            direction[i] = (gradients[i] < 0) != (pick(self, 0, 3) == 0) ? -1 : 1;
            predicted += 2 * step * direction[i] * gradients[i];
        }
        double ahead = move_leaves(self, forward, direction, step);
        double measured = ahead - move_leaves(self, forward, direction, -2 * step);
        move_leaves(self, forward, direction, step);
        EXPECT(fabs(measured - predicted) < 5e-3 * fabs(predicted),
               "with seed %d the gradients predict a change of %g, but it is %g", seed, predicted,
               measured);
    }
    berth_program_destroy(forward);
    free(direction);
}

static void check_backend(const builder *self, const char *name, const float *expected, int seed) {
    for (int form = 0; form < 4; form++) {
        const compiler_overrides without = {.unrewritten = form & 1, .unfused = form & 2};
        float *found = run(self, name, without);
        double error = fmax(relative_error(found, expected, 1),
                            relative_error(found + 1, expected + 1, value_count(self) - 1));
        EXPECT(error < 2e-5, "seed %d on %s is off by %g, with rewriting %s and fusion %s", seed,
               name, error, without.unrewritten ? "off" : "on", without.unfused ? "off" : "on");
        free(found);
    }
}

static void backends_agree_with_the_reference_and_that_with_differences(void **state) {
    for (int seed = 0; seed < SEEDS; seed++) {
        builder self;
        build(&self, *state, seed);
        float *expected = run(&self, "reference", (compiler_overrides){.unrewritten = true});
        for (const char *const *name = test_backends; *name != NULL; name++) {
            if (is_sampled((size_t)seed, (int)min_of(case_stride(*name), SEEDS))) {
                check_backend(&self, *name, expected, seed);
            }
        }
        check_backend(&self, "cpu@1+reference@2", expected, seed);
        check_differences(&self, expected + 1, seed);
        free(expected);
        berth_graph_destroy(self.graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(backends_agree_with_the_reference_and_that_with_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
