/* What it costs to choose: the time to place a training step, in a new context each time. */
#include <stdio.h>

#include "bench/placement/subject.h"
#include "core/measure/timer.h"
#include "model/step/job.h"

enum { JOB_STEPS = 5000, COLD_RUNS = 3 };

/* Drivers are loaded, and devices opened, before the clock starts. */
static berth_status open_devices(berth_context *context) {
    TRY(bt_discover_all(context));
    for (size_t i = 0; i < context->devices.count; i++) {
        TRY(bt_device_open(context->devices.items[i]));
    }
    return BERTH_OK;
}

static berth_status place(const berth_model *model, const step *built, double *seconds) {
    const placement_request request = model_placing(model, JOB_STEPS);
    placer placing = {0};
    double start = bt_context_now(model->context);
    berth_status status = bt_placer_open(&placing, step_computation(model, built), &request);
    status = status != BERTH_OK ? status : bt_place(&placing);
    *seconds = bt_context_now(model->context) - start;
    bt_placer_close(&placing);
    return status;
}

/* With no cache it places twice and forgets the first, which leaves the kernels compiled. */
static berth_status place_step(const subject *self, step *built, double *seconds) {
    berth_context *context = self->context;
    TRY(open_devices(context));
    step_spec spec = {STEP_TRAIN, "train", self->workload->batch_size};
    TRY(bt_step_build(self->model, spec, built));
    TRY(place(self->model, built, seconds));
    if (context->cache_folder != NULL) {
        return BERTH_OK;
    }
    context->steps = NULL;
    for (size_t i = 0; i < context->devices.count; i++) {
        context->devices.items[i]->costs = NULL;
    }
    return place(self->model, built, seconds);
}

static outcome time_placing(subject_spec spec, size_t runs, double *median) {
    double times[PAIRS];
    for (size_t run = 0; run < runs; run++) {
        subject next = {0};
        step built = {0};
        outcome result = open_subject(&next, spec);
        result = result != EXIT_DONE ? result
                                     : check(next.context, place_step(&next, &built, &times[run]));
        bt_step_free(&built);
        close_subject(&next);
        STEP(result);
    }
    *median = bt_median(times, runs);
    return EXIT_DONE;
}

static outcome report(subject_spec spec, const char *folder, const char *machine) {
    double cold = 0;
    double warm = 0;
    STEP(time_placing(spec, COLD_RUNS, &cold));
    spec.cache_folder = folder;
    STEP(time_placing(spec, PAIRS, &warm));
    printf("%-10s %-32s %8.0f %8.2f\n", spec.workload, machine, cold * 1e3, warm * 1e3);
    return EXIT_DONE;
}

outcome time_choosing(const char *folder) {
    printf("%-10s %-32s %8s %8s\n", "Model", "Devices", "Cold ms", "Warm ms");
    for (const workload *next = workloads; next->name != NULL; next++) {
        STEP(report((subject_spec){next->name, .gpu = &sim_discrete}, folder,
                    "CPU, simulated discrete GPU"));
    }
    STEP(report((subject_spec){"resnet50", .gpu = &sim_integrated}, folder,
                "CPU, simulated integrated GPU"));
    const char *const names[] = {"mlp-small", "tabular", "cnn-small"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        STEP(report((subject_spec){names[i]}, folder, "this machine's"));
        STEP(report((subject_spec){names[i], .visible = "vulkan,opencl"}, folder,
                    "this machine's, without the CPU"));
    }
    return EXIT_DONE;
}
