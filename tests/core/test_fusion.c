/* What is fused, in what order ops then run, and that the results are those of the graph as it was
 * written. The reference fuses nothing. */
#include "core/graph/expression.h"
#include "core/ops/state/update.h"
#include "core/runtime/program.h"
#include "support/support.h"

enum { MAX_VALUES = 12 };

/* A graph whose variables can be set back, so that it can run on two devices. */
typedef struct {
    berth_context *context;
    berth_graph *graph;
    uint64_t random;
    berth_tensor *watched[MAX_VALUES]; /* Variables, and the program's outputs. */
    float *first_values[MAX_VALUES];   /* NULL for an output. */
    size_t count;
} example;

static example begin_example(void **state) {
    return (example){*state, make_graph(*state), 1};
}

static berth_tensor *watch(example *self, berth_tensor *tensor) {
    return self->watched[self->count++] = tensor;
}

static berth_tensor *floats_within(example *self, berth_shape shape, float low, float high) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = self->first_values[self->count] = test_memory(count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        values[i] = random_between(&self->random, low, high);
    }
    return watch(self, constant(self->graph, shape, values));
}

#define FLOATS(...) floats_within(&made, BERTH_SHAPE(__VA_ARGS__), -1, 1)

static berth_tensor *counter(const example *self) {
    berth_variable *zeros =
        make_variable(self->context, "counter", BERTH_INT32, BERTH_SHAPE(2), NULL);
    berth_tensor *tensor = berth_graph_variable(self->graph, zeros);
    berth_variable_destroy(zeros);
    return tensor;
}

/* Gives the names of the ops that ran, in order, and sets the watched values. */
static short_text run_example(const example *self, const char *device_name, float **values) {
    berth_program *program = make_program(self->graph, self->watched, self->count, device_name);
    for (size_t i = 0; i < self->count; i++) {
        const berth_tensor *tensor = self->watched[i];
        if (self->first_values[i] != NULL) {
            EXPECT_OK(self->context, berth_variable_write(tensor->variable, self->first_values[i],
                                                          (size_t)type_bytes(&tensor->type)));
        }
    }
    EXPECT_OK(self->context, berth_program_run(program, 1));
    for (size_t i = 0; i < self->count; i++) {
        size_t bytes = (size_t)type_bytes(&self->watched[i]->type);
        values[i] = test_memory(bytes, 1);
        EXPECT_OK(self->context, berth_program_read(program, self->watched[i], values[i], bytes));
    }
    short_text ops = {""};
    for (size_t i = 0; i < program->plan.order.count; i++) {
        bt_text_append(ops.text, sizeof ops.text, "%s%s", i > 0 ? " " : "",
                       bt_operation_name(&program->plan.order.items[i].node->op));
    }
    berth_program_destroy(program);
    return ops;
}

static void expect_same_results(const example *self, float *const *expected, short_text *ops) {
    float *actual[MAX_VALUES] = {NULL};
    *ops = run_example(self, "cpu", actual);
    for (size_t i = 0; i < self->count; i++) {
        double error =
            relative_error(actual[i], expected[i], (size_t)type_count(&self->watched[i]->type));
        EXPECT(error <= 2e-5, "value %zu of shape %s is off by %g with method %d, after %s", i,
               bt_shape_text(&self->watched[i]->type.shape).text, error,
               (int)self->context->settings.switches.kernels.method, ops->text);
        free(actual[i]);
    }
}

/* Checks each of the CPU's methods, and returns the ops that its usual one ran. */
static short_text end_example(example *self) {
    float *expected[MAX_VALUES] = {NULL};
    short_text ops = run_example(self, "reference", expected);
    assert_null(strchr(ops.text, '+'));
    for (int method = CPU_METHOD_COUNT; method-- > CPU_METHOD_BEST;) {
        self->context->settings.switches.kernels.method = (cpu_method)method;
        expect_same_results(self, expected, &ops);
    }
    for (size_t i = 0; i < self->count; i++) {
        free(expected[i]);
        free(self->first_values[i]);
    }
    berth_graph_destroy(self->graph);
    return ops;
}

#define EXPECT_OPS(made, expected) assert_string_equal(end_example(&(made)).text, expected)

static berth_tensor *product_of(const example *self, berth_tensor *a, berth_tensor *b) {
    return berth_op_matmul(self->graph, a, b, NULL, BERTH_TRANSPOSE_NONE);
}

static void a_residual_sum_joins_the_branch_that_ends_last(void **state) {
    example made = begin_example(state);
    berth_tensor *x = FLOATS(40, 130);
    berth_tensor *shortcut = product_of(&made, x, FLOATS(130, 130));
    berth_tensor *vector = floats_within(&made, BERTH_SHAPE(130), 0.5F, 1);
    berth_tensor *normal = berth_op_batch_norm(made.graph, x, vector, vector, vector, vector, 0);
    watch(&made, berth_op_relu(made.graph, berth_op_add(made.graph, shortcut, normal)));
    EXPECT_OPS(made, "matmul batch_norm+add+relu");
}

static void a_value_that_something_else_needs_is_kept(void **state) {
    example made = begin_example(state);
    berth_graph *graph = made.graph;
    berth_tensor *x = FLOATS(5, 5);
    watch(&made, berth_op_relu(graph, watch(&made, product_of(&made, x, x))));
    berth_tensor *twice_read = product_of(&made, x, FLOATS(5, 5));
    watch(&made, berth_op_add(graph, twice_read, twice_read));
    watch(&made, berth_op_add(graph, product_of(&made, FLOATS(5, 5), x), FLOATS(5, 1)));
    EXPECT_OPS(made, "matmul+relu matmul+add matmul+add");
}

static void a_long_chain_passes_through_views(void **state) {
    example made = begin_example(state);
    berth_tensor *y = product_of(&made, FLOATS(7, 5), FLOATS(5, 9));
    y = berth_op_dropout(made.graph, berth_op_reshape(made.graph, y, BERTH_SHAPE(63)),
                         counter(&made), 0.3, 1);
    for (int i = 0; i < 4; i++) {
        y = berth_op_tanh(made.graph, y);
    }
    watch(&made, y);
    EXPECT_OPS(made, "matmul+dropout+tanh+tanh+2 more");
}

static void an_op_does_not_wait_past_a_change_to_what_it_reads(void **state) {
    example made = begin_example(state);
    berth_tensor *weight = FLOATS(6, 6);
    berth_tensor *before = product_of(&made, FLOATS(6, 6), weight);
    berth_op_blend(made.graph, weight, FLOATS(6, 6), 0.5, 0.5);
    watch(&made, berth_op_add(made.graph, before, weight));
    EXPECT_OPS(made, "matmul blend+add");
}

static void a_cheap_function_of_a_smaller_operand_is_worked_out_in_place(void **state) {
    for (int64_t rows = 3; rows <= 3000; rows *= 1000) {
        example made = begin_example(state);
        berth_graph *graph = made.graph;
        berth_tensor *light = berth_op_square(graph, FLOATS(rows, 1));
        berth_tensor *heavy = berth_op_tanh(graph, FLOATS(40));
        watch(&made, berth_op_add(graph, berth_op_multiply(graph, FLOATS(rows, 40), light), heavy));
        EXPECT_OPS(made, rows == 3 ? "square+tanh+multiply+add" : "tanh square+multiply+add");
    }
}

static void a_dozen_ops_with_their_mean_and_gradients_take_few_dispatches(void **state) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        example made = begin_example(state);
        berth_tensor *operands[] = {FLOATS(300, 200), FLOATS(300, 200)};
        berth_tensor *y = bt_graph_formula(
            made.graph, "d = a - b; tanh(d * d + 0.5 * a) * sigmoid(b) + sqrt(exp(-square(a)) + 1)",
            {"a", tensor_term(operands[0])}, {"b", tensor_term(operands[1])});
        berth_tensor *results[3] = {berth_op_mean(made.graph, y, 0, -1)};
        berth_graph_gradients(made.graph, results[0], operands, 2, results + 1);
        berth_program *program = make_program(made.graph, results, 3, *name);
        EXPECT_BETWEEN(program->stages[0].ops.dispatches, 1, 3);
        assert_int_equal(program->stage_count, 1);
        berth_program_destroy(program);
        watch(&made, results[1]);
        end_example(&made);
    }
}

static void an_operand_that_is_broadcast_many_times_has_its_gradient_reduced_once(void **state) {
    example made = begin_example(state);
    berth_tensor *operands[] = {FLOATS(300, 200), FLOATS(200)};
    berth_tensor *y = bt_graph_formula(
        made.graph, "d = a - b; tanh(a * b + 1) * sigmoid(d) + sqrt(d * d + 1) / exp(a + b)",
        {"a", tensor_term(operands[0])}, {"b", tensor_term(operands[1])});
    berth_tensor *results[3] = {berth_op_mean(made.graph, y, 0, -1)};
    berth_graph_gradients(made.graph, results[0], operands, 2, results + 1);
    berth_program *program = make_program(made.graph, results, 3, "cpu");
    EXPECT_BETWEEN(program->stages[0].ops.dispatches, 1, 3);
    berth_program_destroy(program);
    watch(&made, results[2]);
    end_example(&made);
}

static void add_update(example *self, berth_tensor *weight, berth_tensor *gradient) {
    const update_settings sgd = {METHOD_SGD, .momentum = 0.5, .accumulation_steps = 1};
    berth_tensor *velocity = floats_within(self, weight->type.shape, -1e-2F, 1e-2F);
    bt_op_update_weight(self->graph, &sgd, constant(self->graph, BERTH_SCALAR, &(float){1}), weight,
                        gradient, &velocity, 1);
}

static void an_update_is_not_fused_into_an_op_that_reads_its_weight(void **state) {
    example made = begin_example(state);
    berth_tensor *weight = FLOATS(70, 70);
    add_update(&made, weight, product_of(&made, FLOATS(70, 70), weight));
    EXPECT_OPS(made, "matmul sgd");
}

static void pooling_and_copying_lead_too(void **state) {
    for (int64_t stride = 1; stride <= 4; stride++) {
        example made = begin_example(state);
        berth_window_options options = berth_window_defaults();
        options.strides[0] = options.strides[1] = stride;
        options.padding = stride % 2 == 0 ? BERTH_PADDING_SAME : BERTH_PADDING_VALID;
        berth_tensor *x = FLOATS(9, 14, 13, 19);
        berth_tensor *parts[] = {berth_op_tanh(made.graph, x), FLOATS(9, 14, 13, 2)};
        berth_tensor *y = berth_op_concatenate(made.graph, parts, 2, 3);
        y = berth_op_max_pool2d(made.graph, berth_op_relu(made.graph, y), 3, 3, &options);
        berth_tensor *seed = floats_within(&made, y->type.shape, -1, 1);
        berth_tensor *gradient = NULL;
        bt_graph_backpropagate(made.graph, &y, &seed, 1, &x, 1, &gradient);
        watch(&made, gradient);
        EXPECT_OPS(made, "tanh concatenate relu max_pool_grad+unary_grad copy+unary_grad");
    }
}

/* A window of 0 makes it a dense layer. */
typedef struct {
    int64_t batch;
    int64_t side;
    int64_t window;
    int64_t stride;
    int64_t inputs;
    int64_t outputs;
} layer_shape;

static void check_layer(void **state, layer_shape shape) {
    example made = begin_example(state);
    bool dense = shape.window == 0;
    berth_shape kernel = dense
                             ? BERTH_SHAPE(shape.inputs, shape.outputs)
                             : BERTH_SHAPE(shape.window, shape.window, shape.inputs, shape.outputs);
    float spread = 1 / sqrtf((float)berth_shape_count(kernel) / (float)shape.outputs);
    berth_tensor *operands[] = {dense
                                    ? FLOATS(shape.batch, shape.inputs)
                                    : FLOATS(shape.batch, shape.side, shape.side + 1, shape.inputs),
                                floats_within(&made, kernel, -spread, spread)};
    berth_window_options options = berth_window_defaults();
    options.padding = BERTH_PADDING_SAME;
    options.strides[0] = options.strides[1] = shape.stride;
    berth_tensor *x = berth_op_tanh(made.graph, operands[0]);
    berth_tensor *bias = FLOATS(shape.outputs);
    berth_tensor *y = dense
                          ? berth_op_matmul(made.graph, x, operands[1], bias, BERTH_TRANSPOSE_NONE)
                          : berth_op_conv2d(made.graph, x, operands[1], bias, &options);
    y = watch(&made, berth_op_tanh(made.graph, y));
    berth_tensor *seed = floats_within(&made, y->type.shape, -1, 1);
    berth_tensor *gradients[2];
    bt_graph_backpropagate(made.graph, &y, &seed, 1, operands, 2, gradients);
    watch(&made, gradients[0]);
    add_update(&made, operands[1], gradients[1]);
    EXPECT_OPS(
        made,
        dense ? "tanh matmul+tanh+unary_grad matmul+unary_grad matmul+sgd"
              : "tanh conv2d+tanh+unary_grad conv2d_input_grad+unary_grad conv2d_kernel_grad+sgd");
}

/* The sizes pass each limit at which the CPU's kernels cut their work. */
static void a_weight_is_updated_by_its_gradient_after_the_last_op_that_reads_it(void **state) {
    static const layer_shape shapes[] = {
        {9, 0, 0, 0, 300, 1100}, {1100, 0, 0, 0, 190, 21}, {40, 0, 0, 0, 1100, 200},
        {3, 0, 0, 0, 200, 512},  {300, 0, 0, 0, 128, 130}, {3, 9, 3, 1, 32, 80},
        {1, 4, 3, 1, 272, 144},  {20, 12, 3, 1, 16, 16},   {5, 1, 3, 1, 70, 300},
        {7, 20, 5, 2, 3, 24},    {2, 6, 5, 1, 16, 144},    {5, 20, 1, 1, 10, 70},
    };
    for (int threads = 1; threads <= 5; threads += 2) {
        tear_down_context(state);
        set_up_context(state);
        ((berth_context *)*state)->settings.threads = threads;
        ((berth_context *)*state)->settings.switches.compiler.separate_buffers = threads == 3;
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            check_layer(state, shapes[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_residual_sum_joins_the_branch_that_ends_last),
        CONTEXT_TEST(a_value_that_something_else_needs_is_kept),
        CONTEXT_TEST(a_long_chain_passes_through_views),
        CONTEXT_TEST(an_op_does_not_wait_past_a_change_to_what_it_reads),
        CONTEXT_TEST(a_cheap_function_of_a_smaller_operand_is_worked_out_in_place),
        CONTEXT_TEST(a_dozen_ops_with_their_mean_and_gradients_take_few_dispatches),
        CONTEXT_TEST(an_operand_that_is_broadcast_many_times_has_its_gradient_reduced_once),
        CONTEXT_TEST(an_update_is_not_fused_into_an_op_that_reads_its_weight),
        CONTEXT_TEST(pooling_and_copying_lead_too),
        CONTEXT_TEST(a_weight_is_updated_by_its_gradient_after_the_last_op_that_reads_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
