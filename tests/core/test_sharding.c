/* A graph that was written for a whole batch gives the same results on devices that share it. */
#include <math.h>
#include <string.h>

#include "support/machine.h"

enum { BATCH = 7, SIDE = 4, WIDTH = 6, STEPS = 3, WEIGHTS = 4, RESULTS = 1 + BATCH };

typedef struct {
    berth_graph *graph;
    uint64_t random;
    berth_tensor *weights[WEIGHTS];
    berth_tensor *x;
    berth_tensor *outputs[2]; /* The loss, and a number for each sample. */
} toy_step;

static berth_tensor *drawn(toy_step *self, berth_shape shape) {
    float values[BATCH * SIDE * SIDE * WIDTH];
    for (int64_t i = 0; i < berth_shape_count(shape); i++) {
        values[i] = random_between(&self->random, -1, 1);
    }
    return constant(self->graph, shape, values);
}

static berth_tensor *add_layers(toy_step *self, berth_tensor *counter) {
    berth_graph *graph = self->graph;
    berth_tensor *const *weights = self->weights;
    berth_tensor *y = berth_op_conv2d(
        graph, berth_op_pad2d(graph, self->x, (int64_t[]){1, 1, 1, 1}), weights[0], NULL, NULL);
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(graph, y, &mean, &variance);
    y = berth_op_batch_norm(graph, y, mean, variance, weights[1], weights[2], 1e-3);
    y = berth_op_dropout(graph, berth_op_tanh(graph, y), counter, 0.25, 1);
    y = berth_op_add(graph, y, berth_op_attention(graph, y, y, y, NULL, NULL, 0.5, true));
    y = berth_op_concatenate(graph, (berth_tensor *[]){y, berth_op_sin(graph, y)}, 2, -1);
    y = berth_op_mean(graph, berth_op_max_pool2d(graph, y, 2, 2, NULL), 1, 2);
    return berth_op_matmul(graph, y, weights[3], NULL, BERTH_TRANSPOSE_NONE);
}

/* With `compares`, the loss has a term for each pair of samples. */
static void build(toy_step *self, berth_context *context, bool compares) {
    *self = (toy_step){make_graph(context), 1};
    berth_graph *graph = self->graph;
    const berth_shape shapes[WEIGHTS] = {BERTH_SHAPE(3, 3, 2, WIDTH), BERTH_SHAPE(WIDTH),
                                         BERTH_SHAPE(WIDTH), BERTH_SHAPE(WIDTH + WIDTH, 3)};
    for (int i = 0; i < WEIGHTS; i++) {
        self->weights[i] = drawn(self, shapes[i]);
    }
    berth_variable *steps = make_variable(context, "steps", BERTH_INT32, BERTH_SHAPE(2), NULL);
    berth_tensor *counter = berth_graph_variable(graph, steps);
    berth_variable_destroy(steps);
    self->x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(BATCH, SIDE, SIDE, 2));
    berth_graph_mark_batch(graph, self->x);
    berth_tensor *y = berth_op_tanh(graph, add_layers(self, counter));
    y = compares ? berth_op_matmul(graph, y, y, NULL, BERTH_TRANSPOSE_B) : y;
    self->outputs[1] = berth_op_mean(graph, berth_op_cos(graph, y), 1, 1);
    self->outputs[0] = berth_op_mean(graph, self->outputs[1], 0, 0);
    berth_tensor *gradients[WEIGHTS];
    berth_graph_gradients(graph, self->outputs[0], self->weights, WEIGHTS, gradients);
    for (int i = 0; i < WEIGHTS; i++) {
        berth_op_blend(graph, self->weights[i], gradients[i], 1, -0.1);
    }
    EXPECT_OK(context, berth_op_advance(graph, counter, 1, 100));
}

static double part_done_on(berth_context *context, const char *device_name) {
    berth_ledger *records = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &records));
    double flops[2] = {0};
    for (size_t i = 0; i < records->op_count; i++) {
        const berth_op_record *op = records->ops[i];
        flops[strcmp(op->device, device_name) == 0] += op->flops * (double)op->runs;
    }
    berth_ledger_destroy(records);
    return flops[1] / (flops[0] + flops[1]);
}

/* Returns the part of the arithmetic that the reference did. */
static double train(berth_context *context, const char *devices, bool compares, float *results) {
    toy_step step;
    build(&step, context, compares);
    EXPECT_OK(context, berth_context_reset_ledger(context));
    berth_program *program = make_program(step.graph, step.outputs, 2, devices);
    float x[BATCH * SIDE * SIDE * 2];
    for (size_t i = 0; i < COUNT_OF(x); i++) {
        x[i] = random_between(&step.random, -1, 1);
    }
    EXPECT_OK(context, berth_program_write(program, step.x, x, sizeof x));
    EXPECT_OK(context, berth_program_run(program, STEPS));
    EXPECT_OK(context, berth_program_read(program, step.outputs[0], results, sizeof *results));
    EXPECT_OK(context,
              berth_program_read(program, step.outputs[1], results + 1, BATCH * sizeof *results));
    berth_program_destroy(program);
    berth_graph_destroy(step.graph);
    return part_done_on(context, "reference");
}

static void shares_train_as_one_device_does(void **state) {
    for (int compares = 0; compares < 2; compares++) {
        float expected[RESULTS];
        train(*state, "reference", compares, expected);
        for (const char *const *name = test_backends; *name != NULL; name++) {
            if (strcmp(*name, "reference") == 0) {
                continue;
            }
            short_text devices = {""};
            bt_text_append(devices.text, sizeof devices.text, "%s@2+reference@5", *name);
            float found[RESULTS];
            double part = train(*state, devices.text, compares, found);
            EXPECT(relative_error(found, expected, RESULTS) < 1e-4, "%s is off by %g", devices.text,
                   relative_error(found, expected, RESULTS));
            EXPECT(fabs(part - 5.0 / BATCH) < 0.03, "the second of %s did %g", devices.text, part);
        }
    }
}

static berth_tensor *add_products(berth_graph *graph, int64_t batch_size) {
    berth_tensor *x = berth_op_fill(graph, BERTH_SHAPE(batch_size, 2048), 1);
    berth_graph_mark_batch(graph, x);
    x = berth_op_matmul(graph, x, berth_op_fill(graph, BERTH_SHAPE(2048, 2048), 1), NULL, 0);
    return berth_op_mean(graph, x, 0, -1);
}

static void shares_that_are_not_given_go_by_speed(void **state) {
    (void)state;
    sim_profile slow = sim_discrete;
    slow.flops /= 3;
    slow.memory_rate /= 3;
    test_machine *machine = machine_start((sim_machine){&sim_cpu, {sim_discrete, slow}, 2}, NULL);
    berth_graph *graph = make_graph(machine->context);
    berth_tensor *mean = add_products(graph, 4096);
    berth_program *program = make_program(graph, &mean, 1, "sim:0+sim:1");
    EXPECT_OK(machine->context, berth_program_run(program, 1));
    assert_string_equal(berth_program_device(program)->id, "sim:0");
    EXPECT_NEAR(part_done_on(machine->context, "sim:1"), 0.25, 0.03);
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    machine_stop(machine);
}

static void a_batch_must_be_marked_and_have_one_size(void **state) {
    berth_graph *graph = make_graph(*state);
    berth_tensor *x = berth_op_fill(graph, BERTH_SHAPE(BATCH), 1);
    berth_program_options options = berth_program_defaults();
    options.device = "cpu+reference";
    berth_program *program = NULL;
    assert_int_equal(berth_program_create(graph, &x, 1, &options, &program), BERTH_ERROR_ARGUMENT);
    assert_non_null(strstr(berth_error_message(*state), "no marked batch"));
    EXPECT_OK(*state, berth_graph_mark_batch(graph, x));
    assert_int_equal(berth_graph_mark_batch(graph, berth_op_fill(graph, BERTH_SHAPE(2), 1)),
                     BERTH_ERROR_ARGUMENT);
    assert_non_null(strstr(berth_error_message(*state), "same size"));
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(shares_train_as_one_device_does),
                                       CONTEXT_TEST(shares_that_are_not_given_go_by_speed),
                                       CONTEXT_TEST(a_batch_must_be_marked_and_have_one_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
