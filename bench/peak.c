/* Times ever larger square matrix products through the graph API, and keeps the best rate. */
#include "peak.h"

#include <math.h>
#include <string.h>

#include "child.h"
#include "product.h"

/* The largest takes 200 MB, and some milliseconds on the fastest GPUs. */
enum { SMALLEST_SIDE = 128, LARGEST_SIDE = 4096, BURSTS = 4 };

/* Long against a launch and a wait. The sides stop doubling once one product takes this long. */
static const double burst_seconds = 0.025;

/* They go on up to this time if that doubled the rate: on a busy machine a small product's time is
 * that of waking threads. */
static const double longest_seconds = 0.15;

static outcome time_burst(const product *self, int64_t runs, double *run_seconds) {
    double start = bt_os_now();
    STEP(product_run(self, runs));
    *run_seconds = (bt_os_now() - start) / (double)runs;
    return EXIT_DONE;
}

static outcome time_product(const product *self, double *best_seconds) {
    STEP(time_burst(self, 1, best_seconds));
    for (int burst = 0; burst < BURSTS; burst++) {
        double seconds = 0;
        STEP(time_burst(self, (int64_t)ceil(burst_seconds / fmax(*best_seconds, 1e-6)), &seconds));
        *best_seconds = fmin(*best_seconds, seconds);
    }
    return EXIT_DONE;
}

outcome send_peak(const assignment *task) {
    berth_context *context = NULL;
    outcome result =
        open_context((context_request){task->settings->threads, .quiet = true}, &context);
    double peak = 0;
    bool grows = true;
    for (int64_t side = SMALLEST_SIDE; result == EXIT_DONE && grows; side *= 2) {
        product next;
        double seconds = INFINITY;
        result = product_open(&next, context, task->device->id, (product_shape){side, side, side});
        result = result == EXIT_DONE ? time_product(&next, &seconds) : result;
        double rate = product_flops(next.shape) / seconds;
        grows =
            side < LARGEST_SIDE && seconds < (rate > 2 * peak ? longest_seconds : burst_seconds);
        peak = fmax(peak, rate);
        product_close(&next);
    }
    berth_context_destroy(context);
    return result == EXIT_DONE ? child_reply(number_value(peak)) : result;
}

static outcome measure_one(const bench_settings *settings, const char *device,
                           double *flops_per_second) {
    /* A driver may first have to compile the kernel, however short the limit on a result is. */
    static const double least_seconds = 60;
    char activity[128];
    snprintf(activity, sizeof activity, "measuring the peak of %s", device);
    json_t *answer = NULL;
    outcome result =
        child_ask(activity, &(assignment){DO_PEAK, settings, .device = &(bench_device){device, ""}},
                  fmax(settings->limit_seconds, least_seconds), &answer);
    *flops_per_second = json_number_value(answer);
    json_decref(answer);
    return result;
}

outcome measure_peak(const bench_settings *settings, const char *device, double *flops_per_second) {
    *flops_per_second = 0;
    double sum = 0;
    for (const char *next = device; next != NULL; next = strchr(next, '+')) {
        char member[64];
        next += *next == '+';
        snprintf(member, sizeof member, "%.*s", (int)strcspn(next, "+@"), next);
        double peak = 0;
        STEP(measure_one(settings, member, &peak));
        sum += peak;
    }
    *flops_per_second = sum;
    return EXIT_DONE;
}
