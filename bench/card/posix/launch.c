/* Each job is a fork, and leads a process group. */
#include "card/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "card/runner.h"

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught = number;
}

/* One that is ignored, as under nohup, stays so. */
void launch_catch_interruptions(void) {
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

outcome launch_interruption(void) {
    return caught == 0 ? EXIT_DONE : (caught == SIGINT ? EXIT_INTERRUPTED : EXIT_TERMINATED);
}

static bool redirect(int stream, const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC, 0600);
    return file >= 0 && dup2(file, stream) == stream;
}

static bool set_variable(const char *name, const char *value) {
    return (value != NULL ? setenv(name, value, 1) : unsetenv(name)) == 0;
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
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
        runner_set_variables(run, self, set_variable)) {
        execvp(self->arguments.text, arguments);
    }
    report_error("cannot start %s: %s", self->arguments.text, strerror(errno));
    _exit(CANNOT_START);
}

void launch_start(const card_run *run, job *self) {
    self->process = fork();
    if (self->process == 0) {
        become(run, self);
    } else if (self->process < 0) {
        job_end(self, JOB_FAILED, "it could not be started: %s", strerror(errno));
    } else {
        setpgid(self->process, self->process);
    }
}

/* The process is not collected here, so its number still names its group and no other. */
bool launch_has_ended(const job *self) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)self->process, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

void launch_stop(const job *self, bool by_force) {
    kill(-self->process, by_force ? SIGKILL : SIGTERM);
}

process_end launch_collect(const job *self) {
    int status = 0;
    if (waitpid(self->process, &status, WNOHANG) != self->process) {
        return (process_end){-1};
    }
    return WIFSIGNALED(status) ? (process_end){-1, strsignal(WTERMSIG(status))}
                               : (process_end){WEXITSTATUS(status)};
}
