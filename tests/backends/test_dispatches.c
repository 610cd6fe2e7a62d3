/* What a discrete GPU is given for the built-in models' steps. It is on paper, so nothing runs. */
#include <stdio.h>

#include "backends/gpu/products/products.h"
#include "shaders/recurrence.h"
#include "support/paper_gpu.h"
#include "support/support.h"

/* The longest segment that was compiled, which is the step. */
typedef struct {
    gpu_schedule schedule;
    op_kind *kinds; /* Of each op, or of its first part. */
    kernel_choice *kernels;
} lowered_step;

static void free_step(lowered_step *self) {
    bt_gpu_free_schedule(&self->schedule);
    free(self->kinds);
    free(self->kernels);
}

static void keep_longest(const paper_gpu *gpu, const bound_operation *ops, size_t count) {
    lowered_step *self = gpu->watcher;
    if (count <= self->schedule.op_count) {
        return;
    }
    free_step(self);
    *self = (lowered_step){.kinds = test_memory(count, sizeof(op_kind)),
                           .kernels = test_memory(count, sizeof(kernel_choice))};
    bt_error error;
    EXPECT(bt_gpu_lower(&gpu->limits, ops, count, &self->schedule, &error) == BERTH_OK, "%s",
           error.message);
    for (size_t i = 0; i < count; i++) {
        self->kinds[i] = bt_leading_op(ops[i].op)->kind;
        assert_int_equal(
            bt_gpu_choose_kernel(&gpu->limits, ops[i].op, 0, &self->kernels[i], &error), BERTH_OK);
    }
}

static lowered_step lower_step(const char *model) {
    lowered_step step = {0};
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    gpu->watch = keep_longest;
    gpu->watcher = &step;
    paper_gpu_train(gpu, model);
    assert_int_equal(gpu->submitted.count, step.schedule.dispatches.count);
    paper_gpu_stop(gpu);
    return step;
}

static bool is_product(op_kind kind) {
    return kind == OP_MATMUL || kind == OP_CONV || kind == OP_CONV_INPUT_GRAD ||
           kind == OP_CONV_KERNEL_GRAD;
}

/* Those that do nothing but add up the splits of products. */
static size_t count_split_sums(const lowered_step *step) {
    const gpu_schedule *schedule = &step->schedule;
    size_t count = 0;
    for (size_t d = 0; d < schedule->dispatches.count; d++) {
        gpu_kernel kernel = schedule->dispatches.items[d].variant.kernel;
        bool only_sums = kernel == KERNEL_TASKS || kernel == KERNEL_TASKS_SUBGROUPS;
        for (size_t i = 0; i < schedule->shares.count; i++) {
            const time_share *share = &schedule->shares.items[i];
            only_sums &= share->dispatch != d || is_product(step->kinds[share->op]);
        }
        count += only_sums;
    }
    return count;
}

static void a_step_takes_few_dispatches(void **state) {
    (void)state;
    static const struct {
        const char *model;
        size_t most;
    } limits[] = {{"mlp-small", 8},
                  {"tabular", 24},
                  {"cnn-small", 26},
                  {"resnet50", 600},
                  {"lstm-small", 40}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        lowered_step step = lower_step(limits[i].model);
        size_t sums = count_split_sums(&step);
        size_t others = step.schedule.dispatches.count - sums;
        printf("%s: %zu ops in %zu dispatches, and %zu more that only add splits\n",
               limits[i].model, step.schedule.op_count, others, sums);
        EXPECT_BETWEEN(others, 1, limits[i].most);
        free_step(&step);
    }
}

/* The dispatch in which an op ends. */
static size_t dispatch_of(const lowered_step *step, size_t op) {
    size_t last = 0;
    for (size_t i = 0; i < step->schedule.shares.count; i++) {
        const time_share *share = &step->schedule.shares.items[i];
        last = share->op == op ? share->dispatch : last;
    }
    return last;
}

static void all_weights_are_updated_by_one_dispatch(void **state) {
    (void)state;
    lowered_step step = lower_step("resnet50");
    size_t updates = 0;
    for (size_t op = 0; op < step.schedule.op_count; op++) {
        if (step.kinds[op] == OP_UPDATE) {
            assert_int_equal(dispatch_of(&step, op), step.schedule.dispatches.count - 1);
            updates++;
        }
    }
    assert_int_equal(updates, 214);
    free_step(&step);
}

static void a_small_normalization_is_one_dispatch_each_way(void **state) {
    (void)state;
    lowered_step step = lower_step("tabular");
    size_t statistics = 0;
    size_t passes = 0;
    for (size_t op = 0; op < step.schedule.op_count; op++) {
        op_kind kind = step.kinds[op];
        statistics = kind == OP_MOMENTS || kind == OP_BATCH_NORM_SUMS ? op : statistics;
        if (kind == OP_BATCH_NORM || kind == OP_BATCH_NORM_GRAD) {
            assert_int_equal(dispatch_of(&step, op), dispatch_of(&step, statistics));
            passes++;
        }
    }
    assert_int_equal(passes, 4);
    free_step(&step);
}

/* A dozen ops, of which several are needed again for the gradients. */
static berth_tensor *add_dozen(berth_graph *graph, berth_tensor *a, berth_tensor *b) {
    berth_tensor *gate = berth_op_sigmoid(graph, berth_op_multiply(graph, a, b));
    berth_tensor *gap = berth_op_square(graph, berth_op_subtract(graph, a, b));
    berth_tensor *smooth = berth_op_sqrt(graph, berth_op_affine(graph, gap, 1, 0.5));
    berth_tensor *mixed = berth_op_tanh(graph, berth_op_add(graph, gate, smooth));
    berth_tensor *scale = berth_op_exp(graph, berth_op_abs(graph, b));
    return berth_op_softplus(graph, berth_op_divide(graph, mixed, scale));
}

static void a_formula_with_its_mean_and_gradients_takes_few_dispatches(void **state) {
    (void)state;
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    for (int64_t count = 1; count < 100000000; count *= 17) {
        berth_graph *graph = make_graph(gpu->context);
        berth_tensor *in[] = {berth_graph_input(graph, "a", BERTH_FLOAT32, BERTH_SHAPE(count)),
                              berth_graph_input(graph, "b", BERTH_FLOAT32, BERTH_SHAPE(count))};
        berth_tensor *out[3] = {berth_op_mean(graph, add_dozen(graph, in[0], in[1]), 0, 0)};
        EXPECT_OK(gpu->context, berth_graph_gradients(graph, out[0], in, 2, out + 1));
        lowered_step step = {0};
        gpu->watch = keep_longest;
        gpu->watcher = &step;
        berth_program_destroy(make_program(graph, out, COUNT_OF(out), PAPER_DEVICE));
        printf("%lld elements: %zu ops in %zu dispatches\n", (long long)count,
               step.schedule.op_count, step.schedule.dispatches.count);
        EXPECT_BETWEEN(step.schedule.dispatches.count, 1, 6);
        free_step(&step);
        berth_graph_destroy(graph);
    }
    paper_gpu_stop(gpu);
}

/* The gradients of two layers, of which the first gives the second its sequence, as in lstm-small.
 */
static lowered_step lower_recurrences(gpu_limits limits, berth_cell cell, int64_t steps,
                                      int64_t units) {
    const int64_t batch = 32;
    int64_t width = units * (cell == BERTH_CELL_LSTM ? 4 : (cell == BERTH_CELL_SIMPLE ? 1 : 3));
    paper_gpu *gpu = paper_gpu_start(limits);
    berth_graph *graph = make_graph(gpu->context);
    berth_recurrent_options options = berth_recurrent_defaults();
    options.cell = cell;
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(batch, steps, 8));
    berth_tensor *last = NULL;
    berth_tensor *weights[4];
    for (berth_tensor **own = weights; own < weights + COUNT_OF(weights); own += 2) {
        int64_t inputs = own == weights ? 8 : units;
        own[0] = berth_graph_input(graph, "w", BERTH_FLOAT32, BERTH_SHAPE(inputs, width));
        own[1] = berth_graph_input(graph, "u", BERTH_FLOAT32, BERTH_SHAPE(units, width));
        x = berth_op_reshape(graph, x, BERTH_SHAPE(batch * steps, inputs));
        x = berth_op_matmul(graph, x, own[0], NULL, BERTH_TRANSPOSE_NONE);
        x = berth_op_reshape(graph, x, BERTH_SHAPE(batch, steps, width));
        EXPECT_OK(gpu->context, berth_op_recurrent(graph, x, own[1], &options, &x, &last, NULL));
    }
    berth_tensor *gradients[COUNT_OF(weights)];
    EXPECT_OK(gpu->context, berth_graph_gradients(graph, berth_op_mean(graph, last, 0, 1), weights,
                                                  COUNT_OF(weights), gradients));
    lowered_step step = {0};
    gpu->watch = keep_longest;
    gpu->watcher = &step;
    berth_program_destroy(make_program(graph, gradients, COUNT_OF(gradients), PAPER_DEVICE));
    berth_graph_destroy(graph);
    paper_gpu_stop(gpu);
    return step;
}

static gpu_limits planned_as(berth_device_kind kind) {
    return bt_gpu_limits(discrete_gpu_limits, kind, &(test_switches){0});
}

/* Whether a product is split depends on its size, so those sums are left out. */
static size_t count_recurrent_dispatches(berth_cell cell, int64_t steps, int64_t units) {
    lowered_step step =
        lower_recurrences(planned_as(BERTH_DEVICE_DISCRETE_GPU), cell, steps, units);
    size_t count = step.schedule.dispatches.count - count_split_sums(&step);
    printf("cell %d, %lld steps of %lld units: %zu dispatches, and %zu that add splits\n",
           (int)cell, (long long)steps, (long long)units, count,
           step.schedule.dispatches.count - count);
    free_step(&step);
    return count;
}

static void a_state_that_fits_one_group_takes_no_more_dispatches_for_more_steps(void **state) {
    (void)state;
    for (berth_cell cell = 0; cell <= BERTH_CELL_GRU_RESET_BEFORE; cell++) {
        EXPECT_BETWEEN(count_recurrent_dispatches(cell, 2000, 64), 1,
                       count_recurrent_dispatches(cell, 60, 64));
    }
    EXPECT_BETWEEN(count_recurrent_dispatches(BERTH_CELL_LSTM, 240, 256), 1,
                   count_recurrent_dispatches(BERTH_CELL_LSTM, 60, 256));
}

static void a_larger_state_takes_two_dispatches_at_most_for_each_step_and_pass(void **state) {
    (void)state;
    const size_t passes = 4;
    for (berth_cell cell = 0; cell <= BERTH_CELL_GRU_RESET_BEFORE; cell++) {
        size_t fewer = count_recurrent_dispatches(cell, 60, 512);
        size_t each = cell == BERTH_CELL_GRU_RESET_BEFORE ? 2 : 1;
        EXPECT_BETWEEN(count_recurrent_dispatches(cell, 160, 512), fewer,
                       fewer + each * passes * 100);
    }
}

/* Slices of the batch would each need a dispatch for every step. */
static void a_slow_recurrence_is_cut_into_submissions_between_its_steps(void **state) {
    (void)state;
    const int64_t steps = 200;
    const gpu_limits slow = planned_as(BERTH_DEVICE_INTEGRATED_GPU);
    for (int64_t units = 256; units <= 1024; units *= 4) {
        lowered_step step = lower_recurrences(slow, BERTH_CELL_LSTM, steps, units);
        int64_t turns = 0;
        int64_t submitted = 0;
        for (size_t i = 0; i < step.schedule.dispatches.count; i++) {
            const gpu_dispatch *next = &step.schedule.dispatches.items[i];
            submitted = next->begins_submission ? 0 : submitted;
            if (next->variant.kernel == KERNEL_RECURRENT) {
                recurrence_parameters own;
                memcpy(&own, next->parameters, sizeof own);
                turns += own.end_turn - own.first_turn;
                submitted += own.end_turn - own.first_turn;
                double flops = 8.0 * own.samples * own.units * own.units * (double)submitted;
                assert_true(flops / slow.planned_flops <= SUBMISSION_SECONDS);
            }
        }
        EXPECT_BETWEEN(turns, 2 * steps, 2 * steps + 10);
        free_step(&step);
    }
}

static bool has_kernel(const lowered_step *step, op_kind kind, const char *beginning) {
    bool found = false;
    for (size_t op = 0; op < step->schedule.op_count; op++) {
        found |= step->kinds[op] == kind &&
                 strncmp(step->kernels[op].name, beginning, strlen(beginning)) == 0;
    }
    return found;
}

static void each_pass_of_a_convolution_has_its_special_methods(void **state) {
    (void)state;
    lowered_step deep = lower_step("vgg13");
    lowered_step pointwise = lower_step("resnet50");
    lowered_step shallow = lower_step("cnn-small");
    static const op_kind passes[] = {OP_CONV, OP_CONV_INPUT_GRAD, OP_CONV_KERNEL_GRAD};
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        assert_true(has_kernel(&deep, passes[i], "Winograd"));
        assert_true(has_kernel(&pointwise, passes[i], "gemm"));
    }
    assert_true(has_kernel(&shallow, OP_CONV, "direct"));
    assert_true(has_kernel(&shallow, OP_CONV_KERNEL_GRAD, "direct"));
    free_step(&deep);
    free_step(&pointwise);
    free_step(&shallow);
}

/* A cached choice is trusted by its name. */
static void check_names(const paper_gpu *gpu, const bound_operation *ops, size_t count) {
    for (size_t i = 0; i < count; i++) {
        kernel_choice seen[MAX_CANDIDATES];
        bt_error error;
        for (int next = 0; next == 0 || next <= seen[0].alternatives; next++) {
            assert_int_equal(
                bt_gpu_choose_kernel(&gpu->limits, ops[i].op, next, &seen[next], &error), BERTH_OK);
            for (int earlier = 0; earlier < next; earlier++) {
                assert_string_not_equal(seen[earlier].name, seen[next].name);
            }
            *(int *)gpu->watcher += next > 0;
        }
    }
}

static void an_ops_candidates_have_names_of_their_own(void **state) {
    (void)state;
    int alternatives = 0;
    paper_gpu *gpu = paper_gpu_start(discrete_gpu_limits);
    gpu->watch = check_names;
    gpu->watcher = &alternatives;
    paper_gpu_train(gpu, "squeezenet");
    paper_gpu_train(gpu, "vgg13");
    paper_gpu_stop(gpu);
    assert_true(alternatives > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_takes_few_dispatches),
        cmocka_unit_test(all_weights_are_updated_by_one_dispatch),
        cmocka_unit_test(a_small_normalization_is_one_dispatch_each_way),
        cmocka_unit_test(a_formula_with_its_mean_and_gradients_takes_few_dispatches),
        cmocka_unit_test(a_state_that_fits_one_group_takes_no_more_dispatches_for_more_steps),
        cmocka_unit_test(a_larger_state_takes_two_dispatches_at_most_for_each_step_and_pass),
        cmocka_unit_test(a_slow_recurrence_is_cut_into_submissions_between_its_steps),
        cmocka_unit_test(each_pass_of_a_convolution_has_its_special_methods),
        cmocka_unit_test(an_ops_candidates_have_names_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
