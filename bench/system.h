/* What berth-bench asks of the operating system, beyond base/os.h. posix/ and windows/ each answer
 * all of it. */
#ifndef BERTH_BENCH_SYSTEM_H
#define BERTH_BENCH_SYSTEM_H

#include "assignment.h"
#include "base/os.h"

typedef struct {
    char system[96];
    char release[96];
    char architecture[96];
    int64_t processors;
} host_facts;

host_facts inspect_host(void);

/* A process whose standard input and output are pipes to this one. Whatever it starts is paused and
 * ended with it, and it ends when berth-bench is ended. */
typedef struct process process;

typedef enum { REPLY_CAME, REPLY_ENDED, REPLY_LATE } reply_status;

typedef struct {
    int exit_code;     /* -1 if it was killed, or crashed; */
    const char *cause; /* and then how, and otherwise NULL. */
    int64_t peak_resident_bytes;
} process_end;

/* The caller must have one thread and no driver loaded. */
outcome process_start(const assignment *task, process **started);

/* Makes this process a peer's command, with `arguments`, of which the last is NULL. It returns only
 * if it fails. */
outcome process_become(const char *command, const char *const arguments[5]);

/* If the process has ended, the next read says so. */
void process_write(const process *self, const char *text);

/* Reads up to `*bytes`, once there are any or bt_os_now() reaches `deadline`. */
reply_status process_read(const process *self, double deadline, char *buffer, size_t *bytes);

/* Stops every thread, or lets them go on. The two must alternate. */
void process_pause(const process *self, bool paused);

void process_end_input(process *self);

/* Lets it end by `deadline`, or else kills it; and releases it. */
process_end process_finish(process *self, double deadline);

#endif
