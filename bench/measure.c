/* Times training steps through the public fit. The devices and the peer take turns, round by
 * round, so that whatever else the machine does falls on all of them alike. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "bench.h"
#include "peer.h"
#include "random_data.h"

/* Long against a scheduler's time slice, and short enough for several rounds. */
static const double round_ms = 400;

/* A device whose steps are slow gets fewer rounds, so that they end in about this time. */
static const double device_budget_ms = 4000;

/* Intel's OpenMP keeps idle threads spinning for 200 ms, which would slow the next in turn. */
static const struct timespec peer_cooldown = {.tv_nsec = 250000000};

enum { MAX_ROUND_STEPS = 100000, PEER_TRIAL_STEPS = 10 };

typedef struct {
    const bench_settings *settings;
    comparison *result;
    berth_model *models[MAX_DEVICES];
    random_data data;
    peer peer;
} contest;

/* Runs `steps` steps on a device or on the peer, and gives their mean. */
static outcome run_turn(contest *self, size_t entrant, int64_t steps, double *step_ms) {
    timing *entry = &self->result->timings[entrant];
    if (entry->device == NULL) {
        STEP(time_peer(&self->peer, steps, step_ms));
        nanosleep(&peer_cooldown, NULL);
        return EXIT_DONE;
    }
    berth_fit_options options = berth_fit_defaults();
    options.epochs = INT64_MAX;
    options.batch_size = self->result->batch_size;
    options.max_steps = steps + 1; /* A fit leaves its first step out of the mean. */
    STEP(check(self->settings->context,
               berth_model_fit(self->models[entrant], self->data.dataset, &options)));
    const berth_history *history = berth_model_history(self->models[entrant]);
    *step_ms = history->step_seconds * 1e3;
    entry->startup_ms = entry->startup_ms > 0 ? entry->startup_ms : history->startup_seconds * 1e3;
    entry->dispatches = history->dispatches_per_step;
    entry->host_waits = history->host_waits_per_step;
    entry->transfer_bytes = history->transfer_bytes_per_step;
    return EXIT_DONE;
}

static int64_t how_many_fit(double whole, double part, int64_t limit) {
    if (part * (double)limit <= whole) {
        return limit;
    }
    return whole < part ? 1 : (int64_t)(whole / part);
}

/* Warms an entrant up, and sizes its rounds: from a few steps, and then from a quarter round. */
static outcome warm_up(contest *self, size_t entrant) {
    timing *entry = &self->result->timings[entrant];
    double step_ms = 0;
    STEP(run_turn(self, entrant, entry->device == NULL ? PEER_TRIAL_STEPS : 1, &step_ms));
    if (step_ms < round_ms / 4) {
        STEP(run_turn(self, entrant, how_many_fit(round_ms / 4, step_ms, MAX_ROUND_STEPS),
                      &step_ms));
    }
    entry->steps_per_round = how_many_fit(round_ms, step_ms, MAX_ROUND_STEPS);
    entry->rounds = step_ms < round_ms
                        ? self->settings->rounds
                        : how_many_fit(device_budget_ms, 2 * step_ms, self->settings->rounds);
    return EXIT_DONE;
}

static outcome enter_all(contest *self) {
    const bench_settings *settings = self->settings;
    comparison *result = self->result;
    const workload *chosen = result->workload;
    for (size_t i = 0; i < settings->device_count; i++) {
        berth_model *model = self->models[i] = create_workload(settings->context, chosen);
        berth_model_set_input_scale(model, 0, chosen->classifies ? 1.0 / 255 : 1);
        berth_model_set_device(model, settings->devices[i]->id);
        const berth_summary *summary = NULL;
        STEP(check(settings->context, berth_model_summary(model, result->batch_size, &summary)));
        result->flops = summary->flops;
        result->timings[result->timing_count++].device = settings->devices[i];
    }
    STEP(make_random_data(&self->data, settings->context, chosen, self->models[0],
                          result->batch_size));
    if (self->peer.command == NULL) {
        return EXIT_DONE;
    }
    timing *entry = &result->timings[result->timing_count++];
    return start_peer(&self->peer, chosen->name, result->batch_size, settings->threads,
                      entry->peer_name, sizeof entry->peer_name);
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static outcome run_contest(contest *self) {
    comparison *result = self->result;
    STEP(enter_all(self));
    for (size_t i = 0; i < result->timing_count; i++) {
        STEP(warm_up(self, i));
    }
    for (int64_t round = 0; round < self->settings->rounds; round++) {
        for (size_t i = 0; i < result->timing_count; i++) {
            timing *entry = &result->timings[i];
            if (round < entry->rounds) {
                STEP(run_turn(self, i, entry->steps_per_round, &entry->round_ms[round]));
            }
        }
    }
    for (size_t i = 0; i < result->timing_count; i++) {
        timing *entry = &result->timings[i];
        qsort(entry->round_ms, (size_t)entry->rounds, sizeof(double), by_value);
        entry->step_ms =
            (entry->round_ms[(entry->rounds - 1) / 2] + entry->round_ms[entry->rounds / 2]) / 2;
    }
    return EXIT_DONE;
}

outcome measure(const bench_settings *settings, comparison *result) {
    if (!settings->quiet) {
        fprintf(stderr, "timing %s at batch %" PRId64 "\n", result->workload->name,
                result->batch_size);
    }
    contest self = {.settings = settings, .result = result, .peer.command = settings->peer_command};
    outcome status = run_contest(&self);
    stop_peer(&self.peer);
    free_random_data(&self.data);
    for (size_t i = 0; i < settings->device_count; i++) {
        berth_model_destroy(self.models[i]);
    }
    return status;
}
