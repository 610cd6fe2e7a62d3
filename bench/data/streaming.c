/* Trains cnn-small on a simulated discrete GPU, with room for its data set and without. The GPU's
 * time is simulated, and the host's work of gathering batches takes its real time. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/data/data.h"
#include "core/measure/timer.h"
#include "simulator/simulator.h"

enum { ROWS = 256000, PIXELS = 28 * 28, PAIRS = 9 };

/* Room for the step, but not for 191 MiB of images too. */
static const uint64_t small_memory = 160 << 20;

static outcome fit(berth_context *context, const uint8_t *pixels, bool streams, double *seconds) {
    const workload *chosen = find_workload("cnn-small");
    static const uint8_t labels[ROWS];
    berth_dataset *data = NULL;
    STEP(check(context,
               berth_dataset_create(
                   context, NULL, &(berth_array){pixels, BERTH_UINT8, BERTH_SHAPE(ROWS, 28, 28)},
                   &(berth_array){labels, BERTH_UINT8, BERTH_SHAPE(ROWS)}, &data)));
    berth_model *model = create_workload(context, chosen);
    berth_model_set_device(model, "sim:0");
    berth_model_set_input_scale(model, 0, 1.0 / 255);
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = chosen->batch_size;
    outcome result = check(context, berth_model_fit(model, data, &options));
    const berth_history *history = berth_model_history(model);
    if (result == EXIT_DONE) {
        *seconds = history->step_seconds;
        result = history->streamed == streams && history->micro_batch_size == history->batch_size
                     ? EXIT_DONE
                     : FAILED("the fit did not run as it was meant to");
    }
    berth_model_destroy(model);
    berth_dataset_destroy(data);
    return result;
}

static outcome time_step(const uint8_t *pixels, bool streams, double *seconds) {
    sim_machine machine = {.gpus = {sim_discrete}, .gpu_count = 1};
    machine.gpus[0].memory_bytes = streams ? small_memory : sim_discrete.memory_bytes;
    berth_context *context = NULL;
    STEP(open_context((context_request){0}, &context));
    simulation *simulator = sim_attach(context, &machine);
    outcome result =
        simulator == NULL ? FAILED("out of memory") : fit(context, pixels, streams, seconds);
    berth_context_destroy(context);
    sim_destroy(simulator);
    return result;
}

outcome time_streaming(void) {
    uint8_t *pixels = malloc((size_t)ROWS * PIXELS);
    outcome result = pixels == NULL ? FAILED("out of memory") : EXIT_DONE;
    for (size_t i = 0; result == EXIT_DONE && i < (size_t)ROWS * PIXELS; i++) {
        pixels[i] = (uint8_t)i;
    }
    double resident[PAIRS] = {0};
    double ratios[PAIRS] = {0};
    for (size_t i = 0; result == EXIT_DONE && i < PAIRS; i++) {
        result = time_step(pixels, false, &resident[i]);
        result = result != EXIT_DONE ? result : time_step(pixels, true, &ratios[i]);
        ratios[i] /= resident[i];
    }
    free(pixels);
    STEP(result);
    printf("Simulated: a step of cnn-small takes %.3f ms with resident data, and %.3f times that "
           "with streamed data\n",
           bt_median(resident, PAIRS) * 1e3, bt_median(ratios, PAIRS));
    return EXIT_DONE;
}
