/* A child process that is sent lines and answers in lines, and that can be paused.
 *
 * Each leads a process group, so whatever it starts is paused and ended with it. A signal that ends
 * berth-bench ends them all.
 */
#ifndef BERTH_BENCH_CHILD_H
#define BERTH_BENCH_CHILD_H

#include <sys/types.h>

#include "cli/common/json.h"

/* For a child to end by itself. A driver or Python can take some seconds to unload. */
#define FAREWELL_SECONDS 10.0

/* It must not move between child_start() and child_finish(). */
typedef struct child {
    pid_t process; /* 0 unless it was started and is not yet finished. */
    int requests;
    int replies;
    char *received; /* What has come and was not yet returned, after the line that was. */
    size_t received_bytes;
    size_t returned_bytes;
    bool paused;
    struct child *next;
    /* These are set by child_finish(). */
    int exit_code; /* -1 if a signal ended it. */
    int signal_number;
    int64_t peak_resident_bytes;
} child;

/* A child's main function, whose standard input and output lead to the parent. */
typedef outcome (*child_main)(const void *argument);

typedef enum { REPLY_CAME, REPLY_ENDED, REPLY_LATE } reply_status;

/* Seconds on a clock that never goes back. */
double clock_seconds(void);

/* Forks, so the caller must have one thread and no driver loaded. */
outcome child_start(child *self, child_main run, const void *argument);

/* Sends a line with one number. If the child has ended, the next reply says so. */
void child_send(const child *self, int64_t number);

/* Waits for a line until clock_seconds() reaches `deadline`. It is valid until the next call. */
reply_status child_receive(child *self, double deadline, const char **line);

/* Stops every thread of the child, or lets them go on. An idle pool's threads would spin. */
void child_pause(child *self, bool paused);

/* Ends the child's input, after which it may still send lines. */
void child_end_input(child *self);

/* Lets the child end by `deadline`, or else kills it. It does nothing if none was started. */
void child_finish(child *self, double deadline);

/* Runs a child that sends one JSON value by child_reply(). If there is none, the cause has been
 * reported, with `task` to say what the child was doing. */
outcome child_ask(const char *task, child_main run, const void *argument, double seconds,
                  json_t **answer);

/* For a child: sends a value as one line, and releases it. */
outcome child_reply(json_t *value);

#endif
