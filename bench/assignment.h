/* What a child of berth-bench is to do. */
#ifndef BERTH_BENCH_ASSIGNMENT_H
#define BERTH_BENCH_ASSIGNMENT_H

#include "bench.h"
#include "product.h"

typedef enum { DO_ENUMERATE, DO_PEAK, DO_STEPS, DO_PROFILE, DO_PRODUCT, DUTY_COUNT } duty;

/* Each duty reads the fields that it needs. */
typedef struct {
    duty kind;
    const bench_settings *settings;
    const bench_job *job;
    const bench_device *device; /* NULL for a peer. */
    bool renews;                /* Whether each turn starts from a new model. */
    char *command;              /* A peer's. */
    int64_t threads;            /* A peer's. */
    product_shape shape;
} assignment;

/* A child's main function, whose standard input and output lead to the parent. */
outcome carry_out(const assignment *task);

/* On Windows and macOS a child starts afresh, and finds its assignment in this variable. */
#define ASSIGNMENT_VARIABLE "BERTH_BENCH_ASSIGNMENT"

/* Its value, which the caller frees; or NULL. */
char *assignment_text(const assignment *task);

/* If this is such a child, does its assignment and returns true. */
bool resume_assignment(const bench_settings *settings, outcome *result);

/* The duties, each in the file that asks for it. */
outcome send_enumeration(const assignment *task);
outcome send_peak(const assignment *task);
outcome send_profile(const assignment *task);
outcome send_duel(const assignment *task);

/* Takes the timed steps, with Berth on one device or with a peer.
 *
 * Either takes its first step, and prints a line: its name, or a JSON object of figures. Then, for
 * each line of its input, it runs that many steps and prints their mean in ms. When its input ends,
 * Berth prints one more object of figures. */
outcome run_worker(const assignment *task);

#endif
