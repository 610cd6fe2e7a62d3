/* Sums up the jobs of a part. */
#include "verdict.h"

#include <string.h>

#include "launch.h"

/* A broken driver fails every job, and the table must stay short enough to paste. */
enum { MOST_NOTES = 3 };

/* How Berth and cmocka begin a line that says what went wrong. */
static bool is_complaint(const char *line) {
    static const char *const starts[] = {"error: ", "[  FAILED  ] ", "[  ERROR   ] "};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (strncmp(line, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

void verdict_explain(job *failed) {
    FILE *log = open_stream(failed->log_path, OPEN_READ);
    char line[sizeof failed->problem];
    while (log != NULL && fgets(line, sizeof line, log) != NULL) {
        if (is_complaint(line)) {
            size_t length = strlen(failed->problem);
            snprintf(failed->problem + length, sizeof failed->problem - length, "; %.*s",
                     (int)strcspn(line, "\n"), line);
            break;
        }
    }
    if (log != NULL) {
        fclose(log);
    }
}

typedef struct {
    size_t count;
    size_t passed;
    job_state worst;
} tally;

/* Of the jobs in a column, or of all if that is NULL. */
static tally count_jobs(const plan *self, const char *column) {
    tally found = {0};
    for (size_t i = 0; i < self->count; i++) {
        const job *next = &self->jobs[i];
        if (column == NULL || strcmp(next->column, column) == 0) {
            found.count++;
            found.passed += next->state == JOB_PASSED;
            found.worst = next->state > found.worst ? next->state : found.worst;
        }
    }
    return found;
}

static void fill_columns(const plan *self) {
    for (size_t i = 0; i < self->count; i++) {
        const job *next = &self->jobs[i];
        tally own = count_jobs(self, next->column);
        if (own.worst != JOB_LACKING) {
            sheet_set(self->table, self->name, next->column, "%s%zu of %zu",
                      own.worst == JOB_FAILED ? "FAILED, " : "", own.passed, own.count);
        }
    }
}

void verdict_show_progress(const plan *self) {
    sheet_set(self->table, self->name, SHEET_RESULT, "%s", job_state_name(JOB_RUNNING));
    fill_columns(self);
}

static void note_problems(const plan *self, bool is_cut_short) {
    size_t problems = 0;
    for (size_t i = 0; i < self->count; i++) {
        const job *next = &self->jobs[i];
        bool has_own_problem = next->state == JOB_FAILED || next->state == JOB_LACKING ||
                               (next->state == JOB_STOPPED && !is_cut_short);
        if (has_own_problem && ++problems <= MOST_NOTES) {
            sheet_note(self->table, "%s: %s on %s: %s: %s.", self->name, next->title, next->column,
                       job_state_name(next->state), next->problem);
        }
    }
    if (problems > MOST_NOTES) {
        sheet_note(self->table, "%s: the results have %zu more that did not pass.", self->name,
                   problems - MOST_NOTES);
    }
}

job_state verdict_conclude(const plan *self, double seconds, double limit_seconds) {
    tally all = count_jobs(self, NULL);
    job_state state = all.worst == JOB_WAITING ? JOB_STOPPED : all.worst;
    state = all.count > 0 ? state : JOB_LACKING;
    bool is_late = state >= JOB_STOPPED && seconds >= limit_seconds;
    sheet_set(self->table, self->name, SHEET_RESULT, "%s, %.0f s", job_state_name(state), seconds);
    fill_columns(self);
    note_problems(self, is_late || launch_interruption() != EXIT_DONE);
    if (is_late) {
        sheet_note(self->table,
                   "%s reached its time limit of %.0f s. With --parts %s it has all the time.",
                   self->name, limit_seconds, self->name);
    }
    return state;
}
