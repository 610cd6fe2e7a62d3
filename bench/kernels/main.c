/* Times the CPU's kernels for products and convolutions against oneDNN, class by class.
 *
 *   bench-kernels [--all] [GROUP]
 *
 * Each pass of each shape is run in turns by oneDNN and by the kernel that Berth chooses, on the
 * same threads and with the same op fused after it. With --all, every other method takes turns too.
 * The last lines sum up each kernel over the passes for which it was chosen.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "cli/common/program.h"
#include "core/measure/stopwatch.h"
#include "core/ops/state/update.h"

/* A window of 0 makes it a dense layer. Convolutions have "same" padding. */
typedef struct {
    const char *group;
    int64_t batch;
    int64_t side;
    int64_t window;
    int64_t inputs;
    int64_t outputs;
    int64_t stride;
    int64_t gaps;   /* Between taps. */
    int64_t groups; /* 0 for one. */
} layer_shape;

static const layer_shape shapes[] = {
    {"dense", 32, 1, 0, 120, 256},
    {"dense", 128, 1, 0, 784, 128},
    {"dense", 128, 1, 0, 500, 10},
    {"dense", 100, 1, 0, 300, 300},
    {"dense", 1, 1, 0, 2048, 1000},
    {"dense", 16, 1, 0, 3000, 2000},
    {"dense", 64, 1, 0, 4096, 4096},
    {"dense", 128, 1, 0, 1152, 500},
    {"dense", 256, 1, 0, 2048, 2048},
    {"dense", 512, 1, 0, 2048, 4096},
    {"dense", 1024, 1, 0, 3136, 1024},
    {"dense", 1500, 1, 0, 1500, 1500},
    {"dense", 64, 1, 0, 512, 512},
    {"dense", 32, 1, 0, 1024, 1536},
    {"pointwise", 32, 16, 1, 128, 16},
    {"pointwise", 32, 8, 1, 64, 256},
    {"pointwise", 32, 2, 1, 1024, 256},
    {"pointwise", 32, 2, 1, 256, 1024},
    {"pointwise", 32, 1, 1, 512, 2048},
    {"pointwise", 32, 1, 1, 2048, 512},
    {"pointwise", 8, 56, 1, 144, 24},
    {"pointwise", 8, 14, 1, 512, 512},
    {"few channels", 128, 26, 3, 1, 32},
    {"few channels", 64, 32, 3, 3, 64},
    {"few channels", 32, 32, 7, 3, 64, 2},
    {"few channels", 64, 14, 5, 6, 16},
    {"one image", 1, 224, 7, 3, 64, 2},
    {"one image", 1, 224, 3, 3, 64},
    {"one image", 1, 64, 3, 50, 50},
    {"small maps", 32, 1, 3, 512, 512},
    {"small maps", 64, 2, 3, 512, 512},
    {"small maps", 32, 2, 3, 256, 256},
    {"small maps", 32, 4, 3, 100, 100},
    {"strided", 32, 4, 1, 512, 1024, 2},
    {"strided", 32, 8, 3, 128, 256, 2},
    {"strided", 32, 32, 3, 64, 128, 2},
    {"strided", 64, 28, 3, 32, 64, 2},
    {"strided", 64, 16, 4, 64, 64, 2},
    {"strided", 16, 56, 1, 256, 128, 2},
    {"wide", 8, 64, 3, 32, 32, 1, 1},
    {"wide", 8, 48, 3, 64, 64, 1, 3},
    {"wide", 8, 32, 9, 32, 32},
    {"Winograd", 64, 32, 3, 64, 64},
    {"Winograd", 64, 8, 3, 256, 256},
    {"Winograd", 64, 4, 3, 512, 512},
    {"Winograd", 32, 4, 3, 128, 128},
    {"Winograd", 32, 16, 3, 16, 64},
    {"Winograd", 32, 8, 3, 48, 192},
    {"Winograd", 32, 14, 3, 32, 32},
    {"Winograd", 256, 14, 5, 32, 64},
    {"Winograd", 32, 28, 3, 16, 16},
    {"other", 128, 12, 2, 32, 32},
    {"other", 16, 28, 7, 32, 32},
    {"other", 32, 16, 3, 50, 50},
    {"depthwise", 8, 112, 3, 32, 32, 1, 0, 32},
    {"depthwise", 8, 56, 3, 144, 144, 2, 0, 144},
    {"depthwise", 32, 14, 3, 384, 384, 1, 0, 384},
    {"depthwise", 32, 7, 5, 672, 672, 1, 0, 672},
    {"depthwise", 16, 28, 7, 96, 96, 1, 0, 96},
    {"depthwise", 32, 32, 3, 3, 24, 1, 0, 3},
    {"depthwise", 32, 28, 3, 32, 64, 1, 0, 32},
    {"grouped", 16, 28, 3, 128, 128, 1, 0, 32},
    {"grouped", 16, 14, 3, 256, 256, 1, 0, 32},
    {"grouped", 16, 14, 3, 512, 512, 1, 0, 32},
    {"grouped", 16, 14, 3, 128, 128, 1, 0, 2},
};

enum { KERNEL_PASS = 2, PASSES = 3, ROUNDS = 9, EVICTING_BYTES = 64 << 20 };

static void require(const berth_context *context, berth_status status) {
    if (status != BERTH_OK) {
        exit(exit_status(check(context, status)));
    }
}

static berth_tensor *random_tensor(berth_context *context, berth_graph *graph, berth_shape shape) {
    size_t count = (size_t)berth_shape_count(shape);
    float *values = malloc(count * sizeof(float));
    require(NULL, values == NULL ? BERTH_ERROR_MEMORY : BERTH_OK);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)((uint32_t)i * 2654435761U >> 8) * 0x1p-32F;
    }
    berth_variable *variable = NULL;
    require(context,
            berth_variable_create(
                context, "operand",
                &(berth_array){.data = values, .dtype = BERTH_FLOAT32, .shape = shape}, &variable));
    free(values);
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    require(context, berth_graph_status(graph));
    tensor->is_raw = false; /* It stands for a hidden layer's values. */
    return tensor;
}

static void add_adam(berth_context *context, berth_graph *graph, berth_tensor *weight,
                     berth_tensor *gradient) {
    const update_settings adam = {METHOD_ADAM, .beta_1 = 0.9, .beta_2 = 0.999, .epsilon = 1e-7,
                                  .accumulation_steps = 1};
    berth_tensor *state[] = {random_tensor(context, graph, weight->type.shape),
                             random_tensor(context, graph, weight->type.shape)};
    berth_tensor *rates = random_tensor(context, graph, BERTH_SHAPE(RATES_COUNT));
    bt_op_update_weight(graph, &adam, rates, weight, gradient, state, COUNT_OF(state));
}

/* A program of one pass: the layer and a ReLU, the gradient of its input through the ReLU before
 * it, or its kernel's gradient and Adam's update. */
static stopwatch open_pass(berth_context *context, const layer_shape *shape, int pass) {
    berth_graph *graph = NULL;
    require(context, berth_graph_create(context, "layer", &graph));
    bool dense = shape->window == 0;
    berth_tensor *operands[] = {
        random_tensor(context, graph,
                      dense ? BERTH_SHAPE(shape->batch, shape->inputs)
                            : BERTH_SHAPE(shape->batch, shape->side, shape->side, shape->inputs)),
        random_tensor(context, graph,
                      dense ? BERTH_SHAPE(shape->inputs, shape->outputs)
                            : BERTH_SHAPE(shape->window, shape->window,
                                          shape->inputs / (shape->groups > 0 ? shape->groups : 1),
                                          shape->outputs))};
    berth_window_options options = berth_window_defaults();
    options.padding = BERTH_PADDING_SAME;
    options.strides[0] = options.strides[1] = shape->stride;
    options.dilation[0] = options.dilation[1] = 1 + shape->gaps;
    berth_tensor *results[PASSES] = {
        dense ? berth_op_matmul(graph, operands[0], operands[1], NULL, BERTH_TRANSPOSE_NONE)
              : berth_op_conv2d(graph, operands[0], operands[1], NULL, &options)};
    berth_tensor *seed = random_tensor(context, graph, berth_tensor_shape(results[0]));
    require(context, bt_graph_backpropagate(graph, results, &seed, 1, operands, 2, results + 1));
    berth_tensor *followed =
        pass == 0 ? berth_op_relu(graph, results[0])
                  : ADD_OP(graph, OP_UNARY_GRAD, &(op_attributes){.unary = {UNARY_RELU}},
                           operands[0], results[1]);
    if (pass == KERNEL_PASS) {
        add_adam(context, graph, operands[1], results[pass]);
    }
    placement where = {0};
    stopwatch watch = {0};
    require(context, bt_select_named(context, "cpu", &where.by_default));
    require(context, bt_program_compile((computation){graph, &followed, pass != KERNEL_PASS},
                                        &where, (compile_options){0}, &watch.program));
    require(context, bt_stopwatch_start(&watch, false));
    berth_graph_destroy(graph);
    return watch;
}

/* A layer that is small on its own is taken to be from a model that fits the caches. Any other
 * finds its operands as far away as it would in a step. */
static double time_run(stopwatch *watch, char *evicting) {
    enum { CACHED_BYTES = 4 << 20, CACHED_RUNS = 8 };
    berth_context *context = watch->program->context;
    bool is_cached = watch->program->plan.memory_bytes < CACHED_BYTES;
    time_samples times = {0};
    require(context, bt_stopwatch_time(watch, one_window(1), &times));
    if (!is_cached) {
        memset(evicting, evicting[0] + 1, EVICTING_BYTES);
    }
    require(context, bt_stopwatch_time(watch, one_window(is_cached ? CACHED_RUNS : 1), &times));
    return times.seconds[1];
}

/* A kernel's speed over oneDNN's, in the passes for which it was chosen. */
typedef struct {
    kernel_choice kernel;
    int passes;
    double logarithms;
    double least;
    double most;
} kernel_gain;

static void add_gain(kernel_gain *gains, const kernel_choice *kernel, double ratio) {
    while (gains->passes > 0 && strcmp(gains->kernel.name, kernel->name) != 0) {
        gains++;
    }
    *gains = (kernel_gain){*kernel, gains->passes + 1, gains->logarithms + log(ratio),
                           gains->passes > 0 ? fmin(gains->least, ratio) : ratio,
                           fmax(gains->most, ratio)};
}

static void time_pass(berth_context *context, const layer_shape *shape, int pass, int methods,
                      char *evicting, kernel_gain *gains) {
    static const char *const pass_names[PASSES] = {"forward", "input", "kernel"};
    stopwatch watches[CPU_METHOD_COUNT];
    double seconds[CPU_METHOD_COUNT][ROUNDS];
    for (int method = 0; method < methods; method++) {
        context->settings.switches.kernels.method = (cpu_method)method;
        watches[method] = open_pass(context, shape, pass);
    }
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int method = 0; method < methods; method++) {
            seconds[method][round] = time_run(&watches[method], evicting);
        }
        ratios[round] = seconds[CPU_METHOD_LIBRARY][round] / seconds[CPU_METHOD_BEST][round];
    }
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "%d x %dx%d, %d to %d, window %d/%d",
                   (int)shape->batch, (int)shape->side, (int)shape->side, (int)shape->inputs,
                   (int)shape->outputs, (int)shape->window, (int)shape->stride);
    const plan *chosen = &watches[CPU_METHOD_BEST].program->plan;
    double ratio = bt_median(ratios, ROUNDS);
    printf("%-38s %-8s %-22s %5.2f", name.text, pass_names[pass],
           chosen->actions.items[0].kernel.name, ratio);
    for (int method = 0; method < methods; method++) {
        printf(" %8.0f", chosen->flops / bt_median(seconds[method], ROUNDS) * 1e-9);
    }
    printf("\n");
    add_gain(gains, &chosen->actions.items[0].kernel, ratio);
    for (int method = 0; method < methods; method++) {
        bt_stopwatch_close(&watches[method]);
    }
}

int main(int argc, char **argv) {
    bool all = argc > 1 && strcmp(argv[1], "--all") == 0;
    const char *only = argc > 1 + all ? argv[1 + all] : NULL;
    berth_context *context = NULL;
    require(NULL, berth_context_create(NULL, &context));
    char *evicting = calloc(EVICTING_BYTES, 1);
    require(NULL, evicting == NULL ? BERTH_ERROR_MEMORY : BERTH_OK);
    printf("%-38s %-8s %-22s %5s %8s %8s%s   (GFLOP/s of the plain sums)\n", "Layer", "Pass",
           "Chosen", "Gain", "Chosen", "oneDNN", all ? "  Patches     Taps Winograd" : "");
    static kernel_gain gains[COUNT_OF(shapes) * PASSES + 1];
    for (size_t i = 0; i < COUNT_OF(shapes) * PASSES; i++) {
        if (only == NULL || strcmp(only, shapes[i / PASSES].group) == 0) {
            time_pass(context, &shapes[i / PASSES], (int)(i % PASSES),
                      all ? CPU_METHOD_COUNT : CPU_METHOD_LIBRARY + 1, evicting, gains);
        }
    }
    printf("\n%-22s %6s %14s %6s %6s\n", "Kernel", "Passes", "Geometric mean", "Least", "Most");
    for (const kernel_gain *next = gains; next->passes > 0; next++) {
        printf("%-22s %6d %14.2f %6.2f %6.2f\n", next->kernel.name, next->passes,
               exp(next->logarithms / next->passes), next->least, next->most);
    }
    free(evicting);
    berth_context_destroy(context);
    return 0;
}
