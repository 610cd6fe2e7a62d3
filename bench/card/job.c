/* Makes jobs, and names their files. */
#include "job.h"

#include <stdio.h>
#include <stdlib.h>

#include "system.h"

static job *grow(plan *self) {
    job *jobs = realloc(self->jobs, (self->count + 1) * sizeof *jobs);
    if (jobs == NULL) {
        self->exhausted = true;
        return &self->spare;
    }
    self->jobs = jobs;
    return &jobs[self->count++];
}

job *plan_add(plan *self, const char *program, const char *column, const char *title, ...) {
    /* No two jobs of a run share a file, so none can be credited with another's answer. */
    static unsigned serial;
    job *added = grow(self);
    *added = (job){.caches = "shared", .state = JOB_WAITING};
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(added->title, sizeof added->title, title, arguments);
    va_end(arguments);
    snprintf(added->column, sizeof added->column, "%s", column);
    serial++;
    const char *scratch = self->run->scratch;
    snprintf(added->answer_path, sizeof added->answer_path, "%s/%u.json", scratch, serial);
    snprintf(added->log_path, sizeof added->log_path, "%s/%u.log", scratch, serial);
    if (program != NULL) {
        words_add(&added->arguments, "%s/%s", self->run->settings.bundle, program);
    }
    return added;
}

double plan_seconds_each(const plan *self) {
    return (self->deadline - bt_os_now()) / (double)self->run->subject_count;
}

/* The tests add two made-up backends, "paper" and "sim", which must not be hidden. */
void job_isolate(job *self) {
    words_add(&self->variables, "BERTH_VISIBLE_DEVICES=cpu,paper,sim,%s", self->column);
}

void job_end(job *self, job_state state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem, sizeof self->problem, format, arguments);
    va_end(arguments);
    self->state = state;
}

const char *job_state_name(job_state state) {
    static const char *const names[] = {
        [JOB_PASSED] = "passed",   [JOB_LACKING] = "not run",    [JOB_WAITING] = "NOT STARTED",
        [JOB_RUNNING] = "RUNNING", [JOB_STOPPED] = "UNFINISHED", [JOB_FAILED] = "FAILED"};
    return names[state];
}

json_t *job_answer(const job *self) {
    return json_load_file(self->answer_path, 0, NULL);
}

const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

double member_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}
