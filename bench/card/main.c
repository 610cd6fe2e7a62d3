/* berth-check: checks and times Berth on a GPU, part by part, and ends in one table. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/temporary_folder.h"
#include "cli/common/system.h"
#include "launch.h"
#include "options.h"
#include "parts.h"
#include "runner.h"
#include "subjects.h"
#include "system.h"
#include "verdict.h"

/* Those that decide which drivers are found, some of which env.sh sets. */
static const char *const driver_variables[] = {"LD_LIBRARY_PATH",
                                               "XDG_DATA_DIRS",
                                               "VK_DRIVER_FILES",
                                               "VK_ICD_FILENAMES",
                                               "OCL_ICD_VENDORS",
                                               "__EGL_VENDOR_LIBRARY_FILENAMES",
                                               "NVIDIA_DRIVER_CAPABILITIES",
                                               "CUDA_VISIBLE_DEVICES",
                                               "BERTH_VISIBLE_DEVICES"};

typedef struct {
    card_run run;
    journal results;
    sheet table;
    double start_seconds;
    job_state worst;
} session;

static outcome make_scratch(card_run *run) {
    return bt_temporary_folder(NULL, "berth-check", run->scratch)
               ? EXIT_DONE
               : FAILED("cannot make the folder %s: %s; TMPDIR names another place", run->scratch,
                        strerror(errno));
}

static void describe_machine(session *self) {
    host_facts host = inspect_host();
    sheet_note(&self->table, "Berth %s on %s %s, %s.", berth_version(), host.system, host.release,
               host.architecture);
    journal_begin(&self->results, "environment");
    for (size_t i = 0; i < COUNT_OF(driver_variables); i++) {
        const char *value = getenv(driver_variables[i]);
        if (value != NULL) {
            fprintf(self->results.file, "%s=%s\n", driver_variables[i], value);
        }
    }
}

static void record(session *self, const plan *jobs, job *ended) {
    if (ended->read != NULL) {
        ended->read(ended, &self->table);
    }
    if (ended->state == JOB_FAILED || ended->state == JOB_LACKING) {
        verdict_explain(ended);
    }
    journal_add(&self->results, jobs->name, ended);
    verdict_show_progress(jobs);
    journal_show(&self->results, &self->table, false);
    printf("  %s on %s: %s, %.1f s\n", ended->title, ended->column, job_state_name(ended->state),
           ended->seconds);
    fflush(stdout);
}

static outcome run_part(session *self, const part *chosen) {
    const card_settings *settings = &self->run.settings;
    double start = bt_os_now();
    double limit =
        part_limit(chosen, settings, self->start_seconds + settings->limit_seconds - start);
    plan jobs = {&self->run, &self->table, chosen->name, start + limit, .width = 1};
    chosen->plan_jobs(&jobs);
    if (!jobs.exhausted) {
        printf("%s, %zu at a time, for up to %.0f s\n", chosen->name, jobs.width, limit);
        sheet_set(&self->table, chosen->name, SHEET_RESULT, "%s", job_state_name(JOB_RUNNING));
        journal_show(&self->results, &self->table, false);
        for (job *ended = NULL; (ended = runner_next(&jobs)) != NULL;) {
            record(self, &jobs, ended);
        }
        job_state state = verdict_conclude(&jobs, bt_os_now() - start, limit);
        self->worst = state > self->worst ? state : self->worst;
    }
    free(jobs.jobs);
    return jobs.exhausted ? FAILED("out of memory") : EXIT_DONE;
}

static void conclude(session *self) {
    const char *verdict = "Every part that ran passed";
    if (self->worst == JOB_FAILED) {
        verdict = "A part FAILED";
    } else if (launch_interruption() != EXIT_DONE) {
        verdict = "The run was INTERRUPTED";
    } else if (self->worst == JOB_STOPPED) {
        verdict = "Nothing failed, but a part is UNFINISHED";
    }
    sheet_note(&self->table, "%s. The run took %.0f s. \"3 of 4\" counts the jobs that passed.",
               verdict, bt_os_now() - self->start_seconds);
    putchar('\n');
    sheet_print(&self->table, stdout);
}

static outcome run_parts(session *self) {
    const card_settings *settings = &self->run.settings;
    describe_machine(self);
    STEP(find_subjects(&self->run, &self->results, &self->table));
    for (const part *next = parts; next->name != NULL; next++) {
        if (part_is_chosen(next, settings)) {
            sheet_set(&self->table, next->name, SHEET_RESULT, "%s", job_state_name(JOB_WAITING));
        }
    }
    for (const part *next = parts; next->name != NULL && launch_interruption() == EXIT_DONE;
         next++) {
        STEP(part_is_chosen(next, settings) ? run_part(self, next) : EXIT_DONE);
    }
    conclude(self);
    if (self->table.exhausted) {
        return FAILED("out of memory");
    }
    return self->worst <= JOB_LACKING ? EXIT_DONE : EXIT_FAILED;
}

static outcome run_in_scratch(session *self) {
    launch_catch_interruptions();
    STEP(make_scratch(&self->run));
    outcome result = run_parts(self);
    journal_show(&self->results, &self->table, true);
    printf("\nThe results are in %s\n", self->results.path);
    bt_remove_tree(self->run.scratch);
    return launch_interruption() != EXIT_DONE ? launch_interruption() : result;
}

static outcome run(session *self) {
    if (self->run.settings.lists_tests) {
        print_test_programs();
        return EXIT_DONE;
    }
    outcome result = journal_open(&self->results, self->run.settings.results_path);
    result = result == EXIT_DONE ? run_in_scratch(self) : result;
    outcome closed = journal_close(&self->results);
    return result == EXIT_DONE ? closed : result;
}

int main(int argc, char **argv) {
    prepare_streams();
    session self = {.start_seconds = bt_os_now()};
    sheet_open(&self.table);
    outcome result = parse_settings(argc, argv, &self.run.settings);
    result = result == EXIT_DONE ? run(&self) : result;
    sheet_close(&self.table);
    json_decref(self.run.listing);
    return exit_status(result);
}
