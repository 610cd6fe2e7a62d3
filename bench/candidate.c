/* The parent's side of the exchange with a worker. */
#include "candidate.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool candidate_is_running(const candidate *self) {
    return self->problem[0] == '\0';
}

double candidate_seconds_left(const candidate *self) {
    const bench_settings *settings = self->task.settings;
    return settings->limit_seconds + settings->hold_seconds + settings->tune_seconds -
           self->spent_seconds;
}

int64_t candidate_steps_in(const candidate *self, double seconds) {
    double steps = fmin(seconds * 1e3 / self->latest_ms, (double)self->step_limit);
    return steps > 1 ? (int64_t)steps : 1;
}

void candidate_give_up(candidate *self, bool failed, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem, sizeof self->problem, format, arguments);
    va_end(arguments);
    self->failed = failed;
    for (size_t i = 0; i < self->process_count; i++) {
        child_finish(&self->processes[i], 0);
    }
}

static void give_up_on_silence(candidate *self, child *member) {
    child_finish(member, bt_os_now() + FAREWELL_SECONDS);
    if (member->end.cause != NULL) {
        candidate_give_up(self, true, "it ended with a signal: %s", member->end.cause);
    } else {
        candidate_give_up(self, true, "it ended without answering, with status %d",
                          member->end.exit_code);
    }
}

/* The next line of one of its processes, or NULL. The wait counts against the time limit. */
static const char *receive(candidate *self, child *member) {
    if (!candidate_is_running(self)) {
        return NULL;
    }
    const char *line = NULL;
    double start = bt_os_now();
    reply_status status = child_receive(member, start + candidate_seconds_left(self), &line);
    self->spent_seconds += bt_os_now() - start;
    if (status == REPLY_LATE) {
        candidate_give_up(self, false, "it was stopped after %g s; --time-limit allows longer",
                          self->task.settings->limit_seconds);
    } else if (status == REPLY_ENDED) {
        give_up_on_silence(self, member);
    }
    return status == REPLY_CAME ? line : NULL;
}

static void pause_all(candidate *self, bool paused) {
    for (size_t i = 0; i < self->process_count; i++) {
        child_pause(&self->processes[i], paused);
    }
}

/* A peer that does not build Berth's very model would make the comparison worthless. */
static void read_greeting(candidate *self, const char *line) {
    json_t *object = json_loads(line, 0, NULL);
    const char *name = json_string_value(json_object_get(object, "name"));
    json_t *parameters = json_object_get(object, "parameters");
    json_t *startup = json_object_get(object, "startup_ms");
    if (self->task.device == NULL) {
        json_object_set_new(self->figures, "peer", text_value(name != NULL ? name : line));
    }
    if (json_is_number(startup)) {
        json_object_set(self->figures, "startup_ms", startup);
    }
    if (parameters != NULL && json_number_value(parameters) != (double)self->task.job->parameters) {
        candidate_give_up(self, true, "its model has %.0f parameters, and Berth's has %" PRId64,
                          json_number_value(parameters), self->task.job->parameters);
    }
    json_decref(object);
}

void candidate_start(candidate *self) {
    self->figures = json_object();
    for (size_t i = 0; i < self->process_count && candidate_is_running(self); i++) {
        if (child_start(&self->processes[i], &self->task) != EXIT_DONE) {
            candidate_give_up(self, true, "it could not be started");
        }
    }
    for (size_t i = 0; i < self->process_count; i++) {
        const char *line = receive(self, &self->processes[i]);
        if (line != NULL) {
            read_greeting(self, line);
        }
    }
    pause_all(self, true);
}

void candidate_take_turn(candidate *self, int64_t steps) {
    if (!candidate_is_running(self)) {
        return;
    }
    for (size_t i = 0; i < self->process_count; i++) {
        child_send(&self->processes[i], steps);
    }
    pause_all(self, false);
    self->latest_ms = 0;
    self->latest_steps = steps;
    for (size_t i = 0; i < self->process_count; i++) {
        const char *line = receive(self, &self->processes[i]);
        if (line == NULL) {
            return;
        }
        char *end = NULL;
        double step_ms = strtod(line, &end);
        if (*end != '\0' || !isfinite(step_ms) || step_ms <= 0) {
            candidate_give_up(self, true, "it answered \"%.200s\", which is not a time", line);
        }
        self->latest_ms = fmax(self->latest_ms, step_ms);
    }
    pause_all(self, true);
}

void candidate_keep_turn(candidate *self) {
    if (!candidate_is_running(self)) {
        return;
    }
    double *rounds = realloc(self->round_ms, (self->round_count + 1) * sizeof(double));
    if (rounds == NULL) {
        candidate_give_up(self, true, "out of memory");
        return;
    }
    self->round_ms = rounds;
    rounds[self->round_count++] = self->latest_ms;
}

static void finish_process(candidate *self, child *member) {
    double deadline = bt_os_now() + FAREWELL_SECONDS;
    child_end_input(member);
    const char *line = NULL;
    if (self->task.device != NULL && child_receive(member, deadline, &line) == REPLY_CAME) {
        json_object_update_new(self->figures, json_loads(line, 0, NULL));
    }
    child_finish(member, deadline);
    /* The peak of a shell that was killed lacks that of the command which it ran. */
    if (member->end.cause == NULL && member->end.peak_resident_bytes > self->peak_resident_bytes) {
        self->peak_resident_bytes = member->end.peak_resident_bytes;
    }
}

void candidate_finish(candidate *self) {
    for (size_t i = 0; i < self->process_count; i++) {
        if (self->processes[i].running != NULL) {
            finish_process(self, &self->processes[i]);
        }
    }
}

void candidate_free(candidate *self) {
    json_decref(self->figures);
    free(self->round_ms);
}
