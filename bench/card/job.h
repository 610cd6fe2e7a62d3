/* A job is one run of a program. A plan is the jobs of one part, in the order of their starting. */
#ifndef BERTH_BENCH_CARD_JOB_H
#define BERTH_BENCH_CARD_JOB_H

#include "card.h"
#include "sheet.h"
#include "words.h"

/* As a shell reports a program that it cannot start. */
enum { CANNOT_START = 127 };

/* Of the states that a part's jobs ended in, the last here is the part's own. */
typedef enum {
    JOB_PASSED,
    JOB_LACKING, /* The machine lacks what it needs, and may. */
    JOB_WAITING,
    JOB_RUNNING,
    JOB_STOPPED, /* By a time limit, or by the user. */
    JOB_FAILED
} job_state;

typedef struct job job;

/* Copies an ended job's figures from its answer to the sheet. If one that it owes is missing, it
 * calls job_end(), so that a status of 0 is never enough for a pass. */
typedef void figure_reader(job *self, sheet *table);

struct job {
    char title[128];
    char column[64]; /* A device's id, or a peer's name. */
    char row[128];   /* That of its figure, or what the rows of its figures start with. */
    words arguments;
    words variables; /* Each is NAME=VALUE. */
    char caches[96]; /* The name of its caches in the scratch folder, or "" for the user's own. */
    bool answers;    /* Whether standard output goes to `answer_path`, and not to the log. */
    char answer_path[MAX_PATH_BYTES];
    char log_path[MAX_PATH_BYTES];
    figure_reader *read;
    size_t figure_count; /* How many it owes, if its reader cannot tell. */
    job_state state;
    char problem[320]; /* Why it did not pass. */
    int process;       /* Its number, on POSIX; */
    void *handle;      /* or on Windows its handle, and that of its job object. */
    void *family;
    int exit_code;
    double start_seconds;
    double seconds;
};

typedef struct {
    const card_run *run;
    sheet *table;
    const char *name;
    double deadline;
    job *jobs;
    size_t count;
    size_t width; /* How many jobs may run at once. */
    bool exhausted;
    job spare; /* Takes the writes to a job that there was no memory for. */
} plan;

/* Adds a job for a program of the bundle, such as "bin/berth", or with no arguments if that is
 * NULL. It has the run's shared caches, and is valid until the next is added. */
PRINTF_LIKE(4)
job *plan_add(plan *self, const char *program, const char *column, const char *title, ...);

/* The seconds that the part has left for each device that is checked. */
double plan_seconds_each(const plan *self);

/* Hides every device from a job but that of its column and the CPU, so that no other driver is even
 * loaded. */
void job_isolate(job *self);

/* Records that a job did not pass, and why. */
PRINTF_LIKE(3) void job_end(job *self, job_state state, const char *format, ...);

/* Such as "passed" or "FAILED". */
const char *job_state_name(job_state state);

/* A job's answer as one JSON value, which the caller releases; or NULL. */
json_t *job_answer(const job *self);

/* A member of an object, or "" if it is not a string. */
const char *member_text(const json_t *object, const char *key);

/* A member of an object, or 0 if it is not a number. */
double member_number(const json_t *object, const char *key);

#endif
