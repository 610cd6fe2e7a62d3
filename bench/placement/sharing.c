/* Shared batches on two simulated GPUs, and the cost model's scaling over a network. All its times
 * are virtual, and the same in every run. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "bench/placement/subject.h"
#include "model/distributed/forecast.h"

enum { JOB_STEPS = 100000, MOST_MACHINES = 64 };

static const double slower_speed = 0.4;

/* One hop of a message, by a common figure for Ethernet with TCP. */
static const double hop_seconds = 30e-6;

static sim_machine unequal_pair(void) {
    sim_machine parts = {&sim_cpu, {sim_discrete, sim_discrete}, 2};
    parts.gpus[1].flops *= slower_speed;
    parts.gpus[1].memory_rate *= slower_speed;
    return parts;
}

static outcome compare_devices(const subject *self) {
    static const char *const names[] = {"sim:0", "sim:1", "sim:0+sim:1", "auto"};
    const berth_history *history = NULL;
    double steps[COUNT_OF(names)];
    printf("%-10s %5d", self->workload->name, (int)self->batch_size);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        STEP(fit_subject(self, names[i], JOB_STEPS, 2, &history));
        steps[i] = history->step_seconds;
        printf(" %11.3f", steps[i] * 1e3);
    }
    printf(" %9.1f%%  %s%s\n", 100 / steps[2] / (1 / steps[0] + 1 / steps[1]), history->devices[0],
           history->shares != NULL ? " and another" : "");
    return EXIT_DONE;
}

static outcome with_subject(subject_spec spec, outcome (*work)(const subject *self)) {
    const sim_machine parts = unequal_pair();
    spec.machine = &parts;
    subject next = {0};
    outcome result = open_subject(&next, spec);
    result = result != EXIT_DONE ? result : work(&next);
    close_subject(&next);
    return result;
}

outcome time_sharing(const char *folder) {
    printf("Simulated steps in ms. sim:1 has %g of the speed of sim:0.\n", slower_speed);
    printf("%-10s %5s %11s %11s %11s %11s %10s  %s\n", "Model", "Batch", "sim:0", "sim:1", "Both",
           "auto", "Of the sum", "auto takes");
    for (const workload *next = workloads; next->name != NULL; next++) {
        STEP(with_subject((subject_spec){next->name, folder}, compare_devices));
    }
    return with_subject((subject_spec){"vgg13", folder, .batch_size = 512}, compare_devices);
}

/* The gradients go up a binary tree to rank 0, and the weights come down one. None of that is taken
 * to overlap the backward pass. */
static double networked_step(const forecast *outlook, const pace *own, int64_t batch_size,
                             int64_t machines, double bytes_a_second) {
    double seconds = own->fixed + own->each * (double)divide_up(batch_size, machines);
    double copies = outlook->weight_bytes * (own->costs.upload + own->costs.download) +
                    2 * outlook->weight_count * own->costs.launch + 2 * own->costs.wait;
    double hops = 2 * ceil_log2(machines) * (hop_seconds + outlook->weight_bytes / bytes_a_second);
    return machines == 1 ? seconds : seconds + copies + hops;
}

static void print_best(const forecast *outlook, const pace *own, int64_t batch_size,
                       double gigabits) {
    double alone = networked_step(outlook, own, batch_size, 1, 1);
    double best = alone;
    int64_t best_count = 1;
    for (int64_t count = 2; count <= MOST_MACHINES && count * outlook->least <= batch_size;
         count *= 2) {
        double seconds = networked_step(outlook, own, batch_size, count, gigabits * 1e9 / 8);
        /* Twice the machines must gain a tenth. */
        if (seconds * LEAST_SHARING_GAIN <= best) {
            best = seconds;
            best_count = count;
        }
    }
    printf("  %5.1fx on %2d", alone / best, (int)best_count);
}

static outcome print_scaling(const subject *self) {
    const model_job step_of = {self->model, {STEP_TRAIN}, .steps = JOB_STEPS};
    const search_scope scope = {BERTH_EFFORT_PREDICT};
    dry_run own = {0};
    forecast outlook = {0};
    berth_status status = bt_dry_run_open(&own, &step_of, self->batch_size, scope);
    status = status != BERTH_OK
                 ? status
                 : bt_forecast_make(&outlook, &step_of, &own.search, scope, self->batch_size);
    bt_dry_run_close(&own);
    STEP(check(self->context, status));
    printf("%-10s %5d %8.1f", self->workload->name, (int)self->batch_size,
           outlook.weight_bytes / 1e6);
    for (size_t place_number = 0; place_number < 2; place_number++) {
        print_best(&outlook, &outlook.paces[place_number], self->batch_size, 10);
        print_best(&outlook, &outlook.paces[place_number], self->batch_size, 100);
    }
    putchar('\n');
    return EXIT_DONE;
}

outcome predict_scaling(const char *folder) {
    puts("Predicted gain over one simulated machine, and on how many, at one global batch.");
    printf("%-10s %5s %8s %13s %13s %13s %13s\n", "Model", "Batch", "MB", "CPU, 10", "CPU, 100",
           "GPU, 10", "GPU, 100");
    for (const workload *next = workloads; next->name != NULL; next++) {
        STEP(with_subject((subject_spec){next->name, folder}, print_scaling));
    }
    return EXIT_DONE;
}
