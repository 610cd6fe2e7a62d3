/* A child process that is sent lines and answers in lines, and that can be paused. */
#ifndef BERTH_BENCH_CHILD_H
#define BERTH_BENCH_CHILD_H

#include "system.h"

/* For a child to end by itself. A driver or Python can take some seconds to unload. */
#define FAREWELL_SECONDS 10.0

typedef struct {
    process *running; /* NULL unless it was started and is not yet finished. */
    char *received;   /* What has come and was not yet returned, after the line that was. */
    size_t received_bytes;
    size_t returned_bytes;
    bool paused;
    process_end end; /* Set by child_finish(). */
} child;

/* The caller must have one thread and no driver loaded. */
outcome child_start(child *self, const assignment *task);

/* Sends a line with one number. If the child has ended, the next reply says so. */
void child_send(const child *self, int64_t number);

/* Waits for a line until bt_os_now() reaches `deadline`. It is valid until the next call. */
reply_status child_receive(child *self, double deadline, const char **line);

/* Stops every thread of the child, or lets them go on. An idle pool's threads would spin. */
void child_pause(child *self, bool paused);

/* Ends the child's input, after which it may still send lines. */
void child_end_input(child *self);

/* Lets the child end by `deadline`, or else kills it. It does nothing if none was started. */
void child_finish(child *self, double deadline);

/* Runs a child that sends one JSON value by child_reply(). If there is none, the cause has been
 * reported, with `activity` to say what the child was doing. */
outcome child_ask(const char *activity, const assignment *task, double seconds, json_t **answer);

/* For a child: sends a value as one line, and releases it. */
outcome child_reply(json_t *value);

#endif
