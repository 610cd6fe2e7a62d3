/* Times Adam as the optimizer's own op, and as primitive ops that the compiler must fuse.
 *
 *   bench-formulas [DEVICE]
 *
 * It uses only the public API and a clock, so it can also be linked against another build of Berth.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"

#include "berth/berth.h"

enum { ROUNDS = 21, ELEMENTS_A_ROUND = 1 << 26 };

enum { WEIGHT, GRADIENT, MOMENTUM, VELOCITY, OPERANDS };

static void require(const berth_context *context, berth_status status) {
    if (status != BERTH_OK) {
        fprintf(stderr, "error: %s\n", berth_error_message(context));
        exit(EXIT_FAILURE);
    }
}

static berth_tensor *filled(berth_context *context, berth_graph *graph, int64_t count,
                            float value) {
    float *values = malloc((size_t)count * sizeof *values);
    require(context, values != NULL ? BERTH_OK : BERTH_ERROR_MEMORY);
    for (int64_t i = 0; i < count; i++) {
        values[i] = value;
    }
    berth_variable *variable = NULL;
    const berth_array array = {values, BERTH_FLOAT32, BERTH_SHAPE(count)};
    require(context, berth_variable_create(context, "operand", &array, &variable));
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    free(values);
    return tensor;
}

static berth_tensor *moved_toward(berth_graph *graph, berth_tensor *average, berth_tensor *value,
                                  double beta) {
    berth_tensor *gap = berth_op_subtract(graph, value, average);
    return berth_op_add(graph, average, berth_op_affine(graph, gap, 1 - beta, 0));
}

/* As Keras's Adam is traced: the new values, and then their assignments. */
static void add_primitives(berth_graph *graph, berth_tensor *const *x, berth_tensor *rate) {
    berth_tensor *m = moved_toward(graph, x[MOMENTUM], x[GRADIENT], 0.9);
    berth_tensor *v = moved_toward(graph, x[VELOCITY], berth_op_square(graph, x[GRADIENT]), 0.999);
    berth_tensor *step = berth_op_multiply(graph, m, rate);
    step = berth_op_divide(graph, step, berth_op_affine(graph, berth_op_sqrt(graph, v), 1, 1e-7));
    berth_op_blend(graph, x[WEIGHT], berth_op_subtract(graph, x[WEIGHT], step), 0, 1);
    berth_op_blend(graph, x[MOMENTUM], m, 0, 1);
    berth_op_blend(graph, x[VELOCITY], v, 0, 1);
}

static berth_program *make_adam(berth_context *context, const char *device, int64_t count,
                                bool is_built_in) {
    berth_graph *graph = NULL;
    berth_optimizer *optimizer = NULL;
    require(context, berth_graph_create(context, "adam", &graph));
    berth_tensor *x[OPERANDS];
    for (int i = 0; i < (is_built_in ? MOMENTUM : OPERANDS); i++) {
        x[i] = filled(context, graph, count, i == GRADIENT ? 0.5F : 0);
    }
    if (is_built_in) {
        require(context, berth_optimizer_create(context, berth_adam(1e-3), &optimizer));
        berth_optimizer_apply(optimizer, graph, &x[WEIGHT], &x[GRADIENT], 1);
    } else {
        add_primitives(graph, x, filled(context, graph, 1, 1e-3F));
    }
    berth_program_options options = berth_program_defaults();
    options.device = device;
    berth_program *program = NULL;
    require(context, berth_program_create(graph, NULL, 0, &options, &program));
    berth_optimizer_destroy(optimizer);
    berth_graph_destroy(graph);
    return program;
}

static double time_runs(berth_context *context, berth_program *program, int64_t runs) {
    double start = bt_os_now();
    require(context, berth_program_run(program, runs));
    require(context, berth_program_wait(program));
    return (bt_os_now() - start) / (double)runs;
}

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, by_value);
    return values[ROUNDS / 2];
}

static void compare(berth_context *context, const char *device, int64_t count) {
    berth_program *programs[] = {make_adam(context, device, count, true),
                                 make_adam(context, device, count, false)};
    double seconds[2][ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2; i++) {
            seconds[i][round] = time_runs(context, programs[i], ELEMENTS_A_ROUND / count);
        }
        ratios[round] = seconds[1][round] / seconds[0][round];
    }
    printf("%10lld %13.2f %15.2f %6.2f\n", (long long)count, 1e6 * median(seconds[0]),
           1e6 * median(seconds[1]), median(ratios));
    berth_program_destroy(programs[0]);
    berth_program_destroy(programs[1]);
}

int main(int argc, char **argv) {
    static const int64_t counts[] = {4000, 100000, 1000000, 16000000};
    berth_context *context = NULL;
    require(NULL, berth_context_create(NULL, &context));
    printf("%10s %13s %15s %6s\n", "Weights", "Built in, us", "Primitives, us", "Ratio");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        compare(context, argc > 1 ? argv[1] : "cpu", counts[i]);
    }
    berth_context_destroy(context);
    return 0;
}
