/* Times ever larger square matrix products through the graph API, and keeps the best rate. */
#include "peak.h"

#include <math.h>
#include <stdlib.h>

#include "child.h"
#include "random_data.h"

/* The largest takes 200 MB, and some milliseconds on the fastest GPUs. */
enum { SMALLEST_SIDE = 128, LARGEST_SIDE = 4096, BURSTS = 4 };

/* Long against a launch and a wait. The sides stop doubling once one product takes this long. */
static const double burst_seconds = 0.025;

/* They go on up to this time if that doubled the rate: on a busy machine a small product's time is
 * that of waking threads. */
static const double longest_seconds = 0.15;

typedef struct {
    const bench_settings *settings;
    const char *device;
} peak_request;

typedef struct {
    berth_context *context;
    berth_graph *graph;
    berth_program *program;
    float *values;
} product;

static outcome open_product(product *self, const char *device, int64_t side) {
    size_t bytes = (size_t)(side * side) * sizeof(float);
    self->values = malloc(bytes);
    if (self->values == NULL) {
        return FAILED("out of memory");
    }
    fill_random_floats(self->values, side * side);
    STEP(check(self->context, berth_graph_create(self->context, "peak", &self->graph)));
    berth_tensor *a = berth_graph_input(self->graph, "a", BERTH_FLOAT32, BERTH_SHAPE(side, side));
    berth_tensor *b = berth_graph_input(self->graph, "b", BERTH_FLOAT32, BERTH_SHAPE(side, side));
    berth_tensor *result = berth_op_matmul(self->graph, a, b, NULL, BERTH_TRANSPOSE_NONE);
    berth_program_options options = berth_program_defaults();
    options.device = device;
    STEP(check(self->context,
               berth_program_create(self->graph, &result, 1, &options, &self->program)));
    STEP(check(self->context, berth_program_write(self->program, a, self->values, bytes)));
    return check(self->context, berth_program_write(self->program, b, self->values, bytes));
}

static outcome time_burst(const product *self, int64_t runs, double *run_seconds) {
    double start = clock_seconds();
    STEP(check(self->context, berth_program_run(self->program, runs)));
    STEP(check(self->context, berth_program_wait(self->program)));
    *run_seconds = (clock_seconds() - start) / (double)runs;
    return EXIT_DONE;
}

static outcome time_product(product *self, const char *device, int64_t side, double *best_seconds) {
    STEP(open_product(self, device, side));
    STEP(time_burst(self, 1, best_seconds));
    for (int burst = 0; burst < BURSTS; burst++) {
        double seconds = 0;
        STEP(time_burst(self, (int64_t)ceil(burst_seconds / fmax(*best_seconds, 1e-6)), &seconds));
        *best_seconds = fmin(*best_seconds, seconds);
    }
    return EXIT_DONE;
}

static outcome send_peak(const void *argument) {
    const peak_request *request = argument;
    berth_context *context = NULL;
    outcome result = open_context(request->settings->threads, false, true, &context);
    double peak = 0;
    bool grows = true;
    for (int64_t side = SMALLEST_SIDE; result == EXIT_DONE && grows; side *= 2) {
        product next = {context};
        double seconds = INFINITY;
        result = time_product(&next, request->device, side, &seconds);
        double rate = 2 * pow((double)side, 3) / seconds;
        grows =
            side < LARGEST_SIDE && seconds < (rate > 2 * peak ? longest_seconds : burst_seconds);
        peak = fmax(peak, rate);
        berth_program_destroy(next.program);
        berth_graph_destroy(next.graph);
        free(next.values);
    }
    berth_context_destroy(context);
    return result == EXIT_DONE ? child_reply(number_value(peak)) : result;
}

outcome measure_peak(const bench_settings *settings, const char *device, double *flops_per_second) {
    /* A driver may first have to compile the kernel, however short the limit on a result is. */
    static const double least_seconds = 60;
    char task[128];
    snprintf(task, sizeof task, "measuring the peak of %s", device);
    json_t *answer = NULL;
    outcome result = child_ask(task, send_peak, &(peak_request){settings, device},
                               fmax(settings->limit_seconds, least_seconds), &answer);
    *flops_per_second = json_number_value(answer);
    json_decref(answer);
    return result;
}
