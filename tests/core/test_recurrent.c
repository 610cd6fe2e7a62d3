/* What berth_op_recurrent() promises besides its arithmetic, which the conformance suite checks. */
#include "core/runtime/program.h"
#include "support/support.h"

static const int64_t gates_of[] = {[BERTH_CELL_SIMPLE] = 1,
                                   [BERTH_CELL_LSTM] = 4,
                                   [BERTH_CELL_GRU] = 3,
                                   [BERTH_CELL_GRU_RESET_BEFORE] = 3};

static berth_tensor *drawn(berth_graph *graph, berth_shape shape, float size, uint64_t seed) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = random_between(&seed, -size, size);
    }
    berth_tensor *made = constant(graph, shape, values);
    free(values);
    return made;
}

typedef struct {
    berth_graph *graph;
    berth_tensor *x;
    berth_tensor *kernel;
    berth_recurrent_options options;
} example;

static example make_example(berth_context *context, berth_cell cell, int64_t batch, int64_t steps,
                            int64_t units) {
    example self = {make_graph(context), .options = berth_recurrent_defaults()};
    self.options.cell = cell;
    int64_t width = gates_of[cell] * units;
    self.x = drawn(self.graph, BERTH_SHAPE(batch, steps, width), 1, 1);
    self.kernel = drawn(self.graph, BERTH_SHAPE(units, width), 1 / sqrtf((float)units), 2);
    return self;
}

static berth_tensor *sequence_of(const example *self) {
    berth_tensor *sequence = NULL;
    berth_op_recurrent(self->graph, self->x, self->kernel, &self->options, &sequence, NULL, NULL);
    return sequence;
}

static berth_tensor *gradient_of(berth_graph *graph, berth_tensor *result, berth_tensor *tensor) {
    berth_tensor *gradient = NULL;
    berth_graph_gradients(graph, berth_op_sum(graph, result, 0, -1), &tensor, 1, &gradient);
    return gradient;
}

static berth_tensor *identity(berth_graph *graph, berth_tensor *x, void *user) {
    (void)graph;
    (void)user;
    return x;
}

/* The cell adds its inputs up. The masked ones are NaN, and must reach nothing. */
static void masked_steps_follow_the_rules_of_keras(void **state) {
    static const struct {
        bool has_state;
        bool zeros;
        bool backwards;
        bool time_order;
        float expected[7]; /* The sequence, the last output and the state. */
    } rows[] = {
        {false, false, false, false, {0, 1, 1, 3, 3, 3, 3}},
        {true, false, false, false, {0, 11, 11, 13, 13, 13, 13}},
        {true, true, false, false, {0, 11, 0, 13, 0, 0, 13}},
        {true, false, true, false, {0, 12, 12, 13, 13, 13, 13}},
        {true, false, true, true, {13, 13, 12, 12, 0, 13, 13}},
        {true, true, true, true, {0, 13, 0, 12, 0, 0, 13}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        berth_graph *graph = make_graph(*state);
        berth_recurrent_options options = berth_recurrent_defaults();
        options.cell = BERTH_CELL_SIMPLE;
        options.activation.apply = identity;
        options.initial_states[0] =
            rows[i].has_state ? berth_op_fill(graph, BERTH_SHAPE(1, 1), 10) : NULL;
        options.mask = constant(graph, BERTH_SHAPE(1, 5), (const float[]){0, 1, 0, -1, 0});
        options.zero_output_for_mask = rows[i].zeros;
        options.go_backwards = rows[i].backwards;
        options.keep_time_order = rows[i].time_order;
        berth_tensor *x =
            constant(graph, BERTH_SHAPE(1, 5, 1), (const float[]){NAN, 1, NAN, 2, NAN});
        berth_tensor *results[4];
        EXPECT_OK(*state, berth_op_recurrent(graph, x, berth_op_fill(graph, BERTH_SHAPE(1, 1), 1),
                                             &options, results, results + 1, results + 2));
        assert_null(results[3]);
        results[0] = berth_op_reshape(graph, results[0], BERTH_SHAPE(1, 5));
        float found[7];
        compute(graph, berth_op_concatenate(graph, results, 3, 1), "cpu", found);
        EXPECT_CLOSE(found, rows[i].expected, 7, 0);
        berth_graph_destroy(graph);
    }
}

static void expect_same(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    enum { MOST = 256 };
    float first[MOST];
    float second[MOST];
    assert_true(type_count(&a->type) <= MOST);
    compute(graph, a, "cpu", first);
    compute(graph, b, "cpu", second);
    EXPECT_CLOSE(first, second, (size_t)type_count(&a->type), 2e-6);
}

/* So it never touches the state that a GRU carries over. */
static void dropout_scales_each_gates_rows_of_the_kernel(void **state) {
    enum { UNITS = 5 };
    for (berth_cell cell = BERTH_CELL_SIMPLE; cell <= BERTH_CELL_GRU_RESET_BEFORE; cell++) {
        example own = make_example(*state, cell, 1, 4, UNITS);
        berth_graph *graph = own.graph;
        int64_t gates = gates_of[cell];
        example scaled = own;
        own.options.dropout = drawn(graph, BERTH_SHAPE(1, gates * UNITS), 2, 3);
        berth_tensor *factors = berth_op_permute(
            graph, berth_op_reshape(graph, own.options.dropout, BERTH_SHAPE(gates, UNITS, 1)),
            (const int[]){1, 0, 2}, 3);
        berth_tensor *by_gate =
            berth_op_reshape(graph, own.kernel, BERTH_SHAPE(UNITS, gates, UNITS));
        scaled.kernel = berth_op_reshape(graph, berth_op_multiply(graph, by_gate, factors),
                                         own.kernel->type.shape);
        expect_same(graph, sequence_of(&own), sequence_of(&scaled));
        berth_graph_destroy(graph);
    }
}

typedef struct {
    size_t ops;
    size_t products;
    int recurrent_outputs;
} census;

static census take_census(berth_graph *graph, berth_tensor *result) {
    berth_program *program = make_program(graph, &result, 1, "cpu");
    census found = {program->plan.order.count};
    for (size_t i = 0; i < found.ops; i++) {
        const operation *op = bt_leading_op(&program->plan.order.items[i].node->op);
        found.products += bt_operation_is_product(op);
        found.recurrent_outputs += op->kind == OP_RECURRENT ? op->output_count : 0;
    }
    berth_program_destroy(program);
    return found;
}

static void a_sequence_is_one_op_and_only_training_keeps_a_tape(void **state) {
    example own = make_example(*state, BERTH_CELL_LSTM, 2, 100, 3);
    berth_tensor *sequence = sequence_of(&own);
    berth_tensor *gradient = gradient_of(own.graph, sequence, own.kernel);
    census predicting = take_census(own.graph, sequence);
    census training = take_census(own.graph, gradient);
    assert_int_equal(predicting.ops, 1);
    assert_int_equal(predicting.recurrent_outputs, 2);
    assert_int_equal(training.recurrent_outputs, 3);
    assert_int_equal(training.products, 1);
    berth_graph_destroy(own.graph);
}

/* The gradient passes through the sine alone. */
static berth_tensor *scaled_sine(berth_graph *graph, berth_tensor *x, void *scale) {
    berth_tensor *detached = berth_op_stop_gradient(graph, berth_op_cos(graph, x));
    return berth_op_multiply(graph, berth_op_multiply(graph, berth_op_sin(graph, x), detached),
                             scale);
}

static berth_tensor *padded_sine(berth_graph *graph, berth_tensor *x, void *scale) {
    for (int i = 0; i < 2 * MAX_TRACED_OPS; i++) {
        x = berth_op_negative(graph, x);
    }
    return scaled_sine(graph, x, scale);
}

static void an_activation_with_a_weight_or_many_ops_is_unrolled_to_the_same_result(void **state) {
    for (berth_cell cell = BERTH_CELL_SIMPLE; cell <= BERTH_CELL_GRU_RESET_BEFORE; cell++) {
        example own = make_example(*state, cell, 2, 3, 5);
        berth_graph *graph = own.graph;
        berth_tensor *half = berth_op_fill(graph, BERTH_SCALAR, 0.5);
        berth_tensor *weight = constant(graph, BERTH_SCALAR, (const float[]){0.5F});
        own.options.activation = (berth_cell_activation){scaled_sine, half};
        berth_tensor *traced = sequence_of(&own);
        assert_int_equal(take_census(graph, traced).ops, 1);
        const berth_cell_activation others[] = {{scaled_sine, weight}, {padded_sine, half}};
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            own.options.activation = others[i];
            berth_tensor *unrolled = sequence_of(&own);
            assert_int_equal(take_census(graph, unrolled).recurrent_outputs, 0);
            expect_same(graph, traced, unrolled);
            expect_same(graph, gradient_of(graph, traced, own.kernel),
                        gradient_of(graph, unrolled, own.kernel));
        }
        berth_graph_destroy(graph);
    }
}

/* The gradient of x, which every output and every step's gradient go into. */
static float *masked_gradient(int threads, berth_cell cell, int64_t batch, size_t *count) {
    enum { STEPS = 3, UNITS = 135 };
    berth_context *context = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &context));
    context->settings.threads = threads;
    context->settings.switches.kernels.shares_all = true;
    example own = make_example(context, cell, batch, STEPS, UNITS);
    own.options.mask = berth_op_round(own.graph, drawn(own.graph, BERTH_SHAPE(batch, STEPS), 2, 4));
    berth_tensor *loss = berth_op_square(own.graph, sequence_of(&own));
    *count = (size_t)type_count(&own.x->type);
    float *values = test_memory(*count, sizeof *values);
    compute(own.graph, gradient_of(own.graph, loss, own.x), "cpu", values);
    berth_graph_destroy(own.graph);
    berth_context_destroy(context);
    return values;
}

/* With 7 threads these batches are shared by units, by both, and by samples. */
static void any_number_of_threads_gives_the_same_bits(void **state) {
    (void)state;
    static const int64_t batches[] = {1, 9, 53};
    for (berth_cell cell = BERTH_CELL_SIMPLE; cell <= BERTH_CELL_GRU_RESET_BEFORE; cell++) {
        for (size_t i = 0; i < COUNT_OF(batches); i++) {
            size_t count = 0;
            float *alone = masked_gradient(1, cell, batches[i], &count);
            float *shared = masked_gradient(7, cell, batches[i], &count);
            assert_memory_equal(alone, shared, count * sizeof(float));
            free(alone);
            free(shared);
        }
    }
}

static berth_tensor *summed(berth_graph *graph, berth_tensor *x, void *user) {
    return user == NULL ? NULL : berth_op_sum(graph, x, 1, 1);
}

#define EXPECT_REFUSAL(change, text) \
    do { \
        example own = make_example(*state, BERTH_CELL_GRU, 2, 3, 5); \
        change; \
        assert_null(sequence_of(&own)); \
        EXPECT_FAILURE(*state, berth_graph_status(own.graph), BERTH_ERROR_ARGUMENT, text); \
        berth_graph_destroy(own.graph); \
    } while (0)
#define ZEROS(...) berth_op_fill(own.graph, BERTH_SHAPE(__VA_ARGS__), 0)

static void operands_of_the_wrong_shape_are_refused(void **state) {
    EXPECT_REFUSAL(own.x = ZEROS(2, 15), "inputs of batch x steps x (gates * units)");
    EXPECT_REFUSAL(own.x = ZEROS(2, 3, 5), "gru needs inputs of shape");
    EXPECT_REFUSAL(own.kernel = ZEROS(5, 20), "gru needs a recurrent kernel of shape");
    EXPECT_REFUSAL(own.options.bias = ZEROS(2, 15), "a recurrent bias of shape");
    EXPECT_REFUSAL(own.options.initial_states[0] = ZEROS(5), "initial states of shape");
    EXPECT_REFUSAL(own.options.mask = ZEROS(3, 2), "a mask of shape");
    EXPECT_REFUSAL(own.options.dropout = ZEROS(2, 5), "a dropout mask of shape");
}

static void options_that_make_no_sense_are_refused(void **state) {
    EXPECT_REFUSAL(own.kernel = NULL, "a tensor is NULL");
    EXPECT_REFUSAL(own.options.cell = (berth_cell)9, "9 is not a berth_cell");
    EXPECT_REFUSAL(own.options.initial_states[1] = ZEROS(2, 5), "only an LSTM has a second state");
    EXPECT_REFUSAL((own.options.cell = BERTH_CELL_GRU_RESET_BEFORE, own.options.bias = ZEROS(15)),
                   "only BERTH_CELL_GRU has a recurrent bias");
    EXPECT_REFUSAL(own.options.activation.apply = summed, "activation returned no tensor");
    EXPECT_REFUSAL((own.options.recurrent_activation = (berth_cell_activation){summed, &own}),
                   "activation must give float32 of shape");
}

static berth_tensor *softmax(berth_graph *graph, berth_tensor *x, void *user) {
    (void)user;
    return berth_op_softmax(graph, x);
}

/* Returns whether so many allocations were enough to build and compile a gradient. */
static bool survives(berth_context *context, berth_cell_activation activation,
                     int64_t allocations) {
    example own = make_example(context, BERTH_CELL_GRU, 2, 2, 3);
    own.options.activation = activation;
    own.options.mask = berth_op_fill(own.graph, BERTH_SHAPE(2, 2), 1);
    own.options.initial_states[0] = berth_op_fill(own.graph, BERTH_SHAPE(2, 3), 1);
    berth_program_options options = berth_program_defaults();
    options.device = "cpu";
    berth_program *program = NULL;
    failing_allocation = allocation_count + allocations;
    berth_tensor *gradient = gradient_of(own.graph, sequence_of(&own), own.kernel);
    berth_status status = berth_program_create(own.graph, &gradient, 1, &options, &program);
    bool was_enough = allocation_count < failing_allocation;
    failing_allocation = 0;
    EXPECT(status == BERTH_OK || (!was_enough && status == BERTH_ERROR_MEMORY),
           "allocation %d gave status %d: %s", (int)allocations, (int)status,
           berth_error_message(context));
    berth_program_destroy(program);
    berth_graph_destroy(own.graph);
    return was_enough;
}

static void any_allocation_may_fail(void **state) {
    const berth_cell_activation activations[] = {{identity}, {softmax}};
    /* A context looks for its devices only once, so that must not be what fails. */
    assert_true(survives(*state, activations[0], INT32_MAX));
    for (size_t i = 0; i < COUNT_OF(activations); i++) {
        int64_t allocations = 1;
        while (!survives(*state, activations[i], allocations)) {
            allocations++;
        }
        assert_true(allocations > 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(masked_steps_follow_the_rules_of_keras),
        CONTEXT_TEST(dropout_scales_each_gates_rows_of_the_kernel),
        CONTEXT_TEST(a_sequence_is_one_op_and_only_training_keeps_a_tape),
        CONTEXT_TEST(an_activation_with_a_weight_or_many_ops_is_unrolled_to_the_same_result),
        cmocka_unit_test(any_number_of_threads_gives_the_same_bits),
        CONTEXT_TEST(operands_of_the_wrong_shape_are_refused),
        CONTEXT_TEST(options_that_make_no_sense_are_refused),
        CONTEXT_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
