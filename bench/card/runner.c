/* Starts each job in a process group of its own, with caches of the run's own, and ends it. */
#include "runner.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "system.h"

/* berth-bench takes a moment to end its own children, which are in other groups. A process that is
 * stuck in a kernel driver outlives even SIGKILL, and is left behind after as long again. */
static const double grace_seconds = 2;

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

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught = number;
}

/* One that is ignored, as under nohup, stays so. */
void runner_catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old = {0};
        sigaction(numbers[i], NULL, &old);
        if (old.sa_handler != SIG_IGN) {
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
        }
    }
}

int runner_signal(void) {
    return caught;
}

static bool redirect(int stream, const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC, 0600);
    return file >= 0 && dup2(file, stream) == stream;
}

static bool set_caches(const card_run *run, const char *name) {
    char folder[MAX_PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/%s", run->scratch, name);
    bool done = mkdir(folder, 0700) == 0 || errno == EEXIST;
    for (size_t i = 0; i < COUNT_OF(cache_variables); i++) {
        done &= setenv(cache_variables[i], folder, 1) == 0;
    }
    return done;
}

static bool set_variables(const card_run *run, const job *self) {
    bool done = self->caches[0] == '\0' || set_caches(run, self->caches);
    for (size_t i = 0; i < COUNT_OF(dropped_variables); i++) {
        done &= unsetenv(dropped_variables[i]) == 0;
    }
    for (const char *next = NULL; (next = words_next(&self->variables, next)) != NULL;) {
        done &= putenv((char *)next) == 0;
    }
    return done;
}

_Noreturn static void become(const card_run *run, const job *self) {
    static char *arguments[WORDS_BYTES + 1];
    size_t count = 0;
    for (const char *next = NULL; (next = words_next(&self->arguments, next)) != NULL;) {
        arguments[count++] = (char *)next;
    }
    const int writing = O_WRONLY | O_CREAT | O_APPEND;
    setpgid(0, 0);
    if (redirect(STDERR_FILENO, self->log_path, writing) &&
        redirect(STDOUT_FILENO, self->answers ? self->answer_path : self->log_path, writing) &&
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && set_variables(run, self)) {
        execvp(self->arguments.text, arguments);
    }
    report_error("cannot start %s: %s", self->arguments.text, strerror(errno));
    _exit(CANNOT_START);
}

static void start(const card_run *run, job *self) {
    if (self->arguments.overflowed || self->variables.overflowed) {
        job_end(self, JOB_FAILED, "its command is too long");
        return;
    }
    fflush(NULL);
    self->start_seconds = bt_os_now();
    self->process = fork();
    if (self->process == 0) {
        become(run, self);
    } else if (self->process < 0) {
        job_end(self, JOB_FAILED, "it could not be started: %s", strerror(errno));
    } else {
        setpgid(self->process, self->process);
        self->state = JOB_RUNNING;
    }
}

/* The process is not collected here, so its number still names its group and no other. */
static bool has_ended(const job *self) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)self->process, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}

static void signal_and_wait(const job *self, int number) {
    kill(-self->process, number);
    for (double end = bt_os_now() + grace_seconds; !has_ended(self) && bt_os_now() < end;) {
        nap();
    }
}

static job *finish(job *self) {
    self->seconds = bt_os_now() - self->start_seconds;
    bool stops = !has_ended(self);
    if (stops) {
        signal_and_wait(self, SIGTERM);
    }
    signal_and_wait(self, SIGKILL);
    int status = 0;
    bool collected = waitpid(self->process, &status, WNOHANG) == self->process;
    if (stops) {
        job_end(self, JOB_STOPPED, "%s",
                caught != 0 ? "the run was interrupted" : "it was stopped at the time limit");
    } else if (!collected) {
        job_end(self, JOB_FAILED, "its status is unknown");
    } else if (WIFSIGNALED(status)) {
        job_end(self, JOB_FAILED, "it ended with a signal: %s", strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != 0) {
        self->exit_code = WEXITSTATUS(status);
        job_end(self, JOB_FAILED, "it ended with status %d", self->exit_code);
    } else {
        self->state = JOB_PASSED;
    }
    return self;
}

job *runner_next(plan *self) {
    for (;; nap()) {
        bool is_over = caught != 0 || bt_os_now() >= self->deadline;
        size_t running = 0;
        /* Jobs start in order, so all that run come before the first that waits. */
        for (size_t i = 0; i < self->count; i++) {
            job *next = &self->jobs[i];
            if (next->state == JOB_RUNNING && (is_over || has_ended(next))) {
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
