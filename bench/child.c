/* Talks to child processes in lines. */
#include "child.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { READ_BYTES = 4096, MAX_LINE_BYTES = 64 << 20 };

outcome carry_out(const assignment *task) {
    static outcome (*const duties[DUTY_COUNT])(const assignment *) = {[DO_ENUMERATE] =
                                                                          send_enumeration,
                                                                      [DO_PEAK] = send_peak,
                                                                      [DO_STEPS] = run_worker,
                                                                      [DO_PROFILE] = send_profile,
                                                                      [DO_PRODUCT] = send_duel};
    return duties[task->kind](task);
}

outcome child_start(child *self, const assignment *task) {
    *self = (child){0};
    return process_start(task, &self->running);
}

void child_send(const child *self, int64_t number) {
    char line[32];
    snprintf(line, sizeof line, "%" PRId64 "\n", number);
    process_write(self->running, line);
}

static reply_status receive_more(child *self, double deadline) {
    size_t capacity = self->received_bytes + READ_BYTES;
    char *larger = capacity <= MAX_LINE_BYTES ? realloc(self->received, capacity) : NULL;
    if (larger == NULL) {
        return REPLY_ENDED;
    }
    self->received = larger;
    size_t bytes = READ_BYTES;
    reply_status status =
        process_read(self->running, deadline, larger + self->received_bytes, &bytes);
    self->received_bytes += status == REPLY_CAME ? bytes : 0;
    return status;
}

reply_status child_receive(child *self, double deadline, const char **line) {
    if (self->returned_bytes > 0) {
        self->received_bytes -= self->returned_bytes;
        memmove(self->received, self->received + self->returned_bytes, self->received_bytes);
        self->returned_bytes = 0;
    }
    for (size_t length = 0;; length++) {
        reply_status status =
            length < self->received_bytes ? REPLY_CAME : receive_more(self, deadline);
        if (status != REPLY_CAME) {
            return status;
        }
        if (self->received[length] == '\n') {
            self->returned_bytes = length + 1;
            self->received[length] = '\0';
            self->received[strcspn(self->received, "\r")] = '\0';
            *line = self->received;
            return REPLY_CAME;
        }
    }
}

/* A needless SIGCONT could cancel the stop that a tracer, such as a leak checker, is waiting for.
 */
void child_pause(child *self, bool paused) {
    if (self->running != NULL && self->paused != paused) {
        self->paused = paused;
        process_pause(self->running, paused);
    }
}

void child_end_input(child *self) {
    child_pause(self, false);
    process_end_input(self->running);
}

void child_finish(child *self, double deadline) {
    if (self->running == NULL) {
        return;
    }
    child_end_input(self);
    free(self->received);
    *self = (child){.end = process_finish(self->running, deadline)};
}

outcome child_ask(const char *activity, const assignment *task, double seconds, json_t **answer) {
    child asked = {0};
    STEP(child_start(&asked, task));
    double deadline = bt_os_now() + seconds;
    const char *line = NULL;
    reply_status status = child_receive(&asked, deadline, &line);
    *answer = status == REPLY_CAME ? json_loads(line, JSON_DECODE_ANY, NULL) : NULL;
    child_finish(&asked, fmin(deadline, bt_os_now() + FAREWELL_SECONDS));
    if (*answer != NULL) {
        return EXIT_DONE;
    }
    if (status == REPLY_LATE) {
        return FAILED("%s took more than %g s; --time-limit allows longer", activity, seconds);
    }
    if (asked.end.cause != NULL) {
        return FAILED("%s ended with a signal: %s", activity, asked.end.cause);
    }
    if (asked.end.exit_code == EXIT_FAILED || asked.end.exit_code == EXIT_BAD_INPUT) {
        return (outcome)asked.end.exit_code;
    }
    return FAILED("%s gave no answer that could be read", activity);
}

outcome child_reply(json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
    if (text == NULL) {
        return FAILED("out of memory");
    }
    puts(text);
    fflush(stdout);
    free(text);
    return EXIT_DONE;
}
