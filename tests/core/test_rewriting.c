/* The rewriting pass finds coarse ops and drops needless ones, and changes no result. */
#include "core/runtime/program.h"
#include "support/support.h"

enum { MAX_RESULTS_SEEN = 4 };

typedef struct {
    berth_context *context;
    berth_graph *graph;
    uint64_t random;
    berth_tensor *results[MAX_RESULTS_SEEN];
    size_t count;
} example;

static example begin(void **state) {
    return (example){*state, make_graph(*state), 1};
}

static berth_tensor *floats(example *self, berth_shape shape) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = random_between(&self->random, -1, 1);
    }
    berth_tensor *made = constant(self->graph, shape, values);
    free(values);
    return made;
}

#define FLOATS(...) floats(&made, BERTH_SHAPE(__VA_ARGS__))
#define PERMUTE(x, ...) \
    berth_op_permute(made.graph, x, (const int[]){__VA_ARGS__}, \
                     COUNT_OF(((const int[]){__VA_ARGS__})))

static berth_tensor *keep(example *self, berth_tensor *result) {
    return self->results[self->count++] = result;
}

/* Gives the ops that ran, unfused, and all the results one after another. */
static short_text run(const example *self, const char *device_name, bool rewrites, float **values,
                      size_t *count) {
    self->context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = !rewrites, .unfused = true};
    berth_program *program = make_program(self->graph, self->results, self->count, device_name);
    EXPECT_OK(self->context, berth_program_run(program, 1));
    *count = 0;
    for (size_t i = 0; i < self->count; i++) {
        *count += (size_t)type_count(&self->results[i]->type);
    }
    float *place = *values = test_memory(*count, sizeof(float));
    for (size_t i = 0; i < self->count; i++) {
        const tensor_type *type = &self->results[i]->type;
        EXPECT_OK(self->context,
                  berth_program_read(program, self->results[i], place, (size_t)type_bytes(type)));
        place += type_count(type);
    }
    short_text ops = {""};
    for (size_t i = 0; i < program->plan.order.count; i++) {
        bt_text_append(ops.text, sizeof ops.text, "%s%s", i > 0 ? " " : "",
                       bt_operation_name(&program->plan.order.items[i].node->op));
    }
    berth_program_destroy(program);
    return ops;
}

static void expect_ops(example *self, const char *expected_ops) {
    float *expected = NULL;
    size_t count = 0;
    run(self, "reference", false, &expected, &count);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        float *found = NULL;
        short_text ops = run(self, *name, true, &found, &count);
        assert_string_equal(ops.text, expected_ops);
        double error = relative_error(found, expected, count);
        EXPECT(error < 2e-5, "%s on %s is off by %g", ops.text, *name, error);
        free(found);
    }
    free(expected);
    berth_graph_destroy(self->graph);
}

static void constants_fold_and_identities_vanish(void **state) {
    example made = begin(state);
    berth_graph *graph = made.graph;
    berth_tensor *two = berth_op_fill(graph, BERTH_SHAPE(3), 2);
    berth_tensor *one =
        berth_op_divide(graph, berth_op_sqrt(graph, berth_op_square(graph, two)), two);
    berth_tensor *same = berth_op_multiply(graph, berth_op_exp(graph, FLOATS(5, 3)), one);
    keep(&made, berth_op_affine(graph, berth_op_cast(graph, same, BERTH_FLOAT32, 1), 1, 0));
    keep(&made, berth_op_exp(graph, two));
    expect_ops(&made, "fill exp");
}

static void equal_subexpressions_merge(void **state) {
    example made = begin(state);
    berth_graph *graph = made.graph;
    berth_tensor *x = FLOATS(4, 3);
    for (int i = 0; i < 3; i++) {
        berth_tensor *bound = berth_op_fill(graph, BERTH_SCALAR, i < 2 ? 0.25 : 0.5);
        keep(&made, berth_op_maximum(graph, berth_op_tanh(graph, x), bound));
    }
    expect_ops(&made, "fill fill tanh maximum maximum");
}

static void transposes_cancel_or_join_a_matmul(void **state) {
    example made = begin(state);
    berth_tensor *x = berth_op_exp(made.graph, FLOATS(2, 3, 4));
    keep(&made, PERMUTE(PERMUTE(PERMUTE(x, 1, 2, 0), 1, 2, 0), 1, 2, 0));
    keep(&made, PERMUTE(PERMUTE(FLOATS(2, 3, 4, 5), 0, 2, 1, 3), 3, 1, 2, 0));
    keep(&made, berth_op_matmul(made.graph, PERMUTE(FLOATS(5, 3), 1, 0),
                                PERMUTE(FLOATS(5, 4), 1, 0), NULL, BERTH_TRANSPOSE_B));
    keep(&made, berth_op_batched_matmul(made.graph, FLOATS(2, 3, 5),
                                        PERMUTE(FLOATS(2, 4, 5), 0, 2, 1), BERTH_TRANSPOSE_NONE));
    expect_ops(&made, "exp permute matmul batched_matmul");
}

static void a_transpose_of_another_view_is_kept(void **state) {
    example made = begin(state);
    berth_tensor *x = berth_op_reshape(made.graph, PERMUTE(FLOATS(4, 6), 1, 0), BERTH_SHAPE(4, 6));
    keep(&made, PERMUTE(x, 1, 0));
    keep(&made, berth_op_matmul(made.graph, x, FLOATS(6, 2), NULL, BERTH_TRANSPOSE_NONE));
    expect_ops(&made, "permute permute matmul");
}

static berth_tensor *product(example *self, int64_t rows, int64_t columns) {
    berth_tensor *a = floats(self, BERTH_SHAPE(rows, 3));
    return berth_op_matmul(self->graph, a, floats(self, BERTH_SHAPE(3, columns)), NULL,
                           BERTH_TRANSPOSE_NONE);
}

static void only_a_vector_along_the_columns_is_a_bias(void **state) {
    example made = begin(state);
    berth_graph *graph = made.graph;
    berth_tensor *stacked = berth_op_reshape(graph, product(&made, 6, 4), BERTH_SHAPE(2, 3, 4));
    keep(&made, berth_op_add(graph, FLOATS(1, 1, 4), stacked));
    berth_tensor *images =
        berth_op_conv2d(graph, FLOATS(2, 4, 4, 3), FLOATS(2, 2, 3, 5), NULL, NULL);
    keep(&made, berth_op_add(graph, images, FLOATS(5)));
    keep(&made, berth_op_add(graph, product(&made, 4, 4), FLOATS(4, 1)));
    expect_ops(&made, "matmul conv2d matmul add");
}

static void check_padding(void **state, const int64_t edges[4], int64_t stride, const char *ops) {
    example made = begin(state);
    berth_window_options options = berth_window_defaults();
    options.strides[0] = options.strides[1] = stride;
    berth_tensor *operands[] = {FLOATS(2, 7, 6, 3), FLOATS(3, 3, 3, 4)};
    berth_tensor *padded = berth_op_pad(made.graph, operands[0], 1, edges[0], edges[1]);
    padded = berth_op_pad(made.graph, padded, 2, edges[2], edges[3]);
    berth_tensor *y = keep(&made, berth_op_conv2d(made.graph, padded, operands[1], NULL, &options));
    berth_tensor *seed = floats(&made, y->type.shape);
    bt_graph_backpropagate(made.graph, &y, &seed, 1, operands, 2, made.results + made.count);
    made.count += 2;
    expect_ops(&made, ops);
}

static void padding_joins_a_convolution_and_its_gradients(void **state) {
    const char *folded = "conv2d conv2d_kernel_grad conv2d_input_grad";
    check_padding(state, (const int64_t[]){1, 1, 1, 1}, 1, folded);
    check_padding(state, (const int64_t[]){0, 1, 2, 0}, 2, folded);
    check_padding(state, (const int64_t[]){2, 2, 1, 2}, 3, folded);
    check_padding(state, (const int64_t[]){3, 0, 1, 1}, 1,
                  "pad conv2d conv2d_kernel_grad conv2d_input_grad copy");
    check_padding(state, (const int64_t[]){1, 1, -1, 1}, 1,
                  "pad pad conv2d conv2d_kernel_grad conv2d_input_grad copy copy");
}

static void no_rule_looks_past_an_update(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(1, 1), (const float[]){2});
    berth_tensor *copy = berth_op_affine(graph, x, 1, 0);
    berth_tensor *square = berth_op_square(graph, x);
    berth_tensor *cube = berth_op_matmul(graph, x, square, NULL, BERTH_TRANSPOSE_NONE);
    berth_op_blend(graph, x, berth_op_fill(graph, BERTH_SHAPE(1, 1), 3), 0, 1);
    berth_tensor *results[] = {berth_op_negative(graph, copy), square, berth_op_square(graph, x),
                               berth_op_add(graph, cube, x)};
    const float expected[] = {-2, 4, 9, 11};
    berth_program *program = make_program(graph, results, COUNT_OF(results), "cpu");
    EXPECT_OK(context, berth_program_run(program, 1));
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        float found = 0;
        EXPECT_OK(context, berth_program_read(program, results[i], &found, sizeof found));
        EXPECT(found == expected[i], "result %zu is %g", i, (double)found);
    }
    berth_program_destroy(program);
    berth_graph_destroy(graph);
}

static void an_output_keeps_its_value_when_the_input_is_written_again(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SCALAR);
    berth_tensor *y = berth_op_affine(graph, x, 1, 0);
    berth_program *program = make_program(graph, &y, 1, "cpu");
    berth_graph_destroy(graph);
    float value = 1;
    EXPECT_OK(context, berth_program_write(program, x, &value, sizeof value));
    EXPECT_OK(context, berth_program_run(program, 1));
    EXPECT_OK(context, berth_program_write(program, x, &(float){2}, sizeof value));
    EXPECT_OK(context, berth_program_read(program, y, &value, sizeof value));
    assert_true(value == 1);
    berth_program_destroy(program);
}

static void a_pinned_op_runs_where_it_is_pinned(void **state) {
    example made = begin(state);
    berth_tensor *x = FLOATS(3);
    keep(&made, berth_op_exp(made.graph, x));
    berth_graph_set_layer(made.graph, "apart");
    berth_graph_pin(made.graph, "apart", "reference");
    keep(&made, berth_op_exp(made.graph, x));
    expect_ops(&made, "exp exp");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(constants_fold_and_identities_vanish),
        CONTEXT_TEST(equal_subexpressions_merge),
        CONTEXT_TEST(transposes_cancel_or_join_a_matmul),
        CONTEXT_TEST(a_transpose_of_another_view_is_kept),
        CONTEXT_TEST(only_a_vector_along_the_columns_is_a_bias),
        CONTEXT_TEST(padding_joins_a_convolution_and_its_gradients),
        CONTEXT_TEST(no_rule_looks_past_an_update),
        CONTEXT_TEST(an_output_keeps_its_value_when_the_input_is_written_again),
        CONTEXT_TEST(a_pinned_op_runs_where_it_is_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
