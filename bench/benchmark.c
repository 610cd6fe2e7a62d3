/* Decides who runs when. The candidates take turns, round by round, so that whatever else the
 * machine does falls on all of them alike, and each is paused while it waits. */
#include "benchmark.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "result.h"

enum { MAX_ROUND_STEPS = 1000000 };

/* The least that gives a time: the first step, and a fit of two. */
enum { FEWEST_STEPS = 3 };

/* A peer this many times slower than another is beyond any noise, and cannot be the fastest. */
static const double hopeless_ratio = 2;

/* A round is not begun unless it could take this many times as long, and stay within the limit. */
static const double round_margin = 1.5;

typedef struct {
    const bench_settings *settings;
    const bench_job *job;
    candidate *candidates;
    size_t count;
} benchmark;

static double least_step_seconds(const bench_job *job, const bench_device *device) {
    return device != NULL && device->peak_flops > 0 ? job->flops / device->peak_flops : 0;
}

/* A fit takes one step more than it times. */
static double round_seconds(double step_seconds) {
    return fmax(ROUND_SECONDS, step_seconds) + step_seconds;
}

double estimate_benchmark(const bench_settings *settings, const bench_plan *plan,
                          const bench_job *job) {
    int per_device = 1 + (settings->late_steps > 0) + (settings->processes > 0);
    double total = 0;
    for (size_t i = 0; i < plan->device_count + settings->peers.count; i++) {
        bool is_device = i < plan->device_count;
        double step = least_step_seconds(job, is_device ? &plan->devices[i] : NULL);
        if (FEWEST_STEPS * step <= settings->limit_seconds) {
            double rounds = settings->hold_seconds > 0 ? 0 : (double)settings->rounds;
            double own = FEWEST_STEPS * step + rounds * round_seconds(step);
            own = fmin(own, settings->limit_seconds) + settings->hold_seconds +
                  settings->tune_seconds;
            total += own * (is_device ? per_device : 1);
            total += fmin(step * (double)settings->late_steps, settings->limit_seconds);
        }
    }
    return total;
}

static candidate *enter(benchmark *self, const bench_device *device, const char *name,
                        const char *detail) {
    candidate *next = &self->candidates[self->count++];
    *next = (candidate){{DO_STEPS, self->settings, self->job, device}, .process_count = 1};
    next->step_limit = self->settings->late_steps > 0 ? EARLY_STEPS : MAX_ROUND_STEPS;
    snprintf(next->label, sizeof next->label, "%s%s", name, detail);
    return next;
}

static void enter_device(benchmark *self, const bench_device *device) {
    const bench_settings *settings = self->settings;
    candidate *plain = enter(self, device, device->id, settings->late_steps > 0 ? " early" : "");
    if (settings->late_steps > 0) {
        plain->task.renews = true;
        enter(self, device, device->id, " late")->control = plain;
    }
    if (settings->processes > 0) {
        char detail[32];
        snprintf(detail, sizeof detail, " shared by %" PRId64, settings->processes);
        candidate *crowd = enter(self, device, device->id, detail);
        crowd->process_count = (size_t)settings->processes;
        crowd->control = plain;
    }
}

static void enter_peer(benchmark *self, size_t index, int64_t threads) {
    char number[32] = "";
    if (self->settings->peers.count > 1) {
        snprintf(number, sizeof number, " %zu", index + 1);
    }
    candidate *peer = enter(self, NULL, "peer", number);
    peer->task.command = self->settings->peers.items[index];
    peer->task.threads = threads;
}

/* Starts a candidate, and learns its pace: from one step, and then from a quarter of a round. */
static void warm_up(const benchmark *self, candidate *next) {
    int64_t aging = next->control != NULL ? self->settings->late_steps : 0;
    double least =
        least_step_seconds(self->job, next->task.device) * (double)(FEWEST_STEPS + aging);
    /* Winograd's method does a step in as little as a quarter of its FLOPs. */
    const double most_gain = 4;
    least /= most_gain;
    if (least > self->settings->limit_seconds) {
        candidate_give_up(next, false, "it would take %.3g s or more; --time-limit allows longer",
                          least);
    }
    candidate_start(next);
    candidate_take_turn(next, 1);
    if (next->latest_ms * 1e-3 < ROUND_SECONDS / 4) {
        candidate_take_turn(next, candidate_steps_in(next, ROUND_SECONDS / 4));
    }
    if (aging > 0) {
        candidate_take_turn(next, aging);
    }
}

static bool has_time_for_round(const candidate *next) {
    return candidate_is_running(next) &&
           round_margin * round_seconds(next->latest_ms * 1e-3) < candidate_seconds_left(next);
}

static double best_round_ms(const candidate *next) {
    double best = INFINITY;
    for (size_t i = 0; i < next->round_count; i++) {
        best = fmin(best, next->round_ms[i]);
    }
    return best;
}

/* Only one whose steps outlast a round is dropped, since the others cost no more than the best. */
static bool is_hopeless_peer(const benchmark *self, const candidate *next) {
    double own_ms = best_round_ms(next);
    if (next->task.device != NULL || next->round_count == 0 || own_ms * 1e-3 < ROUND_SECONDS) {
        return false;
    }
    for (size_t i = 0; i < self->count; i++) {
        const candidate *other = &self->candidates[i];
        if (other->task.device == NULL && candidate_is_running(other) &&
            own_ms > hopeless_ratio * best_round_ms(other)) {
            return true;
        }
    }
    return false;
}

static void take_round(candidate *next) {
    int64_t steps = candidate_steps_in(next, ROUND_SECONDS);
    /* A fit leaves out the step that finds the caches cold, so a peer gets one too if it counts. */
    if (next->task.device == NULL && next->latest_ms * 1e-3 < ROUND_SECONDS) {
        candidate_take_turn(next, 1);
    }
    candidate_take_turn(next, steps);
    candidate_keep_turn(next);
}

static void take_turns(const benchmark *self) {
    for (int64_t round = 0; round < self->settings->rounds; round++) {
        for (size_t i = 0; i < self->count; i++) {
            candidate *next = &self->candidates[i];
            if (has_time_for_round(next) && !is_hopeless_peer(self, next)) {
                take_round(next);
            }
        }
    }
}

static void hold_each(const benchmark *self) {
    for (size_t i = 0; i < self->count; i++) {
        candidate *next = &self->candidates[i];
        double end = bt_os_now() + self->settings->hold_seconds;
        while (bt_os_now() < end && has_time_for_round(next)) {
            take_round(next);
        }
    }
}

/* The CPU if it was timed, or else the first device. */
static const candidate *find_baseline(const benchmark *self) {
    for (size_t i = 0; i < self->count; i++) {
        const bench_device *device = self->candidates[i].task.device;
        if (device != NULL && strcmp(device->kind, berth_device_kind_name(BERTH_DEVICE_CPU)) == 0) {
            return &self->candidates[i];
        }
    }
    return &self->candidates[0];
}

static void report_problem(const candidate *next) {
    if (next->failed) {
        report_error("%s on %s: %s", next->task.job->model, next->label, next->problem);
    } else if (!candidate_is_running(next) && !next->task.settings->quiet) {
        print_aside("warning: %s on %s has no time: %s\n", next->task.job->model, next->label,
                    next->problem);
    }
}

static outcome collect(const benchmark *self, json_t *results, bool *failed) {
    for (size_t i = 0; i < self->count; i++) {
        candidate *next = &self->candidates[i];
        if (next->round_count == 0) { /* Its time ran out, and its warm-up is all that there is. */
            candidate_keep_turn(next);
        }
        candidate_finish(next);
        report_problem(next);
        *failed |= next->failed;
    }
    for (size_t i = 0; i < self->count; i++) {
        json_t *result = result_value(&self->candidates[i], find_baseline(self));
        if (json_array_append_new(results, result) != 0) {
            return FAILED("out of memory");
        }
    }
    return EXIT_DONE;
}

outcome run_benchmark(const bench_settings *settings, const bench_plan *plan, const bench_job *job,
                      json_t *results, bool *failed) {
    size_t capacity = 2 * plan->device_count + settings->peers.count;
    benchmark self = {settings, job, calloc(capacity, sizeof(candidate))};
    if (self.candidates == NULL) {
        return FAILED("out of memory");
    }
    for (size_t i = 0; i < plan->device_count; i++) {
        enter_device(&self, &plan->devices[i]);
    }
    for (size_t i = 0; i < settings->peers.count; i++) {
        enter_peer(&self, i, plan->threads);
    }
    for (size_t i = 0; i < self.count; i++) {
        warm_up(&self, &self.candidates[i]);
    }
    (settings->hold_seconds > 0 ? hold_each : take_turns)(&self);
    outcome result = collect(&self, results, failed);
    for (size_t i = 0; i < self.count; i++) {
        candidate_free(&self.candidates[i]);
    }
    free(self.candidates);
    return result;
}
