/* Starts each job with caches of the run's own, and ends it. */
#include "runner.h"

#include <errno.h>
#include <string.h>

#include "base/paths.h"
#include "launch.h"

/* berth-bench takes a moment to end its own children, which are in other groups. A process that is
 * stuck in a kernel driver outlives even SIGKILL, and is left behind after as long again. */
static const double grace_seconds = 2;

static const double nap_seconds = 0.005;

/* Where Berth, Mesa, PoCL, NVIDIA's Vulkan and OpenCL, Intel's OpenCL and ROCm keep compiled code.
 * NVIDIA's Vulkan keeps none unless the folder exists. */
static const char *const cache_variables[] = {"BERTH_CACHE_DIR",
                                              "XDG_CACHE_HOME",
                                              "MESA_SHADER_CACHE_DIR",
                                              "POCL_CACHE_DIR",
                                              "__GL_SHADER_DISK_CACHE_PATH",
                                              "CUDA_CACHE_PATH",
                                              "NEO_CACHE_DIR",
                                              "AMD_COMGR_CACHE_DIR"};

/* Each would change what is checked. */
static const char *const dropped_variables[] = {"BERTH_DEVICE", "BERTH_SELF_TEST",
                                                "BERTH_TEST_STRIDE", "BERTH_TEST_SEED",
                                                "BERTH_TEST_BACKENDS"};

static bool set_caches(const card_run *run, const char *name, variable_setter *set) {
    char folder[PATH_BYTES];
    bool done =
        bt_path_join(run->scratch, name, folder) && (bt_folder_create(folder) || errno == EEXIST);
    for (size_t i = 0; i < COUNT_OF(cache_variables); i++) {
        done &= set(cache_variables[i], folder);
    }
    return done;
}

bool runner_set_variables(const card_run *run, const job *self, variable_setter *set) {
    bool done = self->caches[0] == '\0' || set_caches(run, self->caches, set);
    for (size_t i = 0; i < COUNT_OF(dropped_variables); i++) {
        done &= set(dropped_variables[i], NULL);
    }
    for (const char *next = NULL; (next = words_next(&self->variables, next)) != NULL;) {
        short_text name = {""};
        bt_text_append(name.text, sizeof name.text, "%.*s", (int)strcspn(next, "="), next);
        done &= set(name.text, next + strcspn(next, "=") + 1);
    }
    return done;
}

static void start(const card_run *run, job *self) {
    if (self->arguments.overflowed || self->variables.overflowed) {
        job_end(self, JOB_FAILED, "its command is too long");
        return;
    }
    fflush(NULL);
    self->start_seconds = bt_os_now();
    self->state = JOB_RUNNING;
    launch_start(run, self);
}

static void stop_and_wait(const job *self, bool by_force) {
    launch_stop(self, by_force);
    for (double end = bt_os_now() + grace_seconds; !launch_has_ended(self) && bt_os_now() < end;) {
        bt_os_sleep(nap_seconds);
    }
}

static job *finish(job *self) {
    self->seconds = bt_os_now() - self->start_seconds;
    bool stops = !launch_has_ended(self);
    if (stops) {
        stop_and_wait(self, false);
    }
    stop_and_wait(self, true);
    process_end end = launch_collect(self);
    if (stops) {
        job_end(self, JOB_STOPPED, "%s",
                launch_interruption() != EXIT_DONE ? "the run was interrupted"
                                                   : "it was stopped at the time limit");
    } else if (end.cause != NULL) {
        job_end(self, JOB_FAILED, "it ended with a signal: %s", end.cause);
    } else if (end.exit_code != 0) {
        self->exit_code = end.exit_code;
        job_end(self, JOB_FAILED, "it ended with status %d", self->exit_code);
    } else {
        self->state = JOB_PASSED;
    }
    return self;
}

job *runner_next(plan *self) {
    for (;; bt_os_sleep(nap_seconds)) {
        bool is_over = launch_interruption() != EXIT_DONE || bt_os_now() >= self->deadline;
        size_t running = 0;
        /* Jobs start in order, so all that run come before the first that waits. */
        for (size_t i = 0; i < self->count; i++) {
            job *next = &self->jobs[i];
            if (next->state == JOB_RUNNING && (is_over || launch_has_ended(next))) {
                return finish(next);
            }
            if (next->state == JOB_WAITING && !is_over && running < self->width) {
                start(self->run, next);
                if (next->state != JOB_RUNNING) {
                    return next;
                }
            }
            running += next->state == JOB_RUNNING;
        }
        if (running == 0) {
            return NULL;
        }
    }
}
