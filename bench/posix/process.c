/* Child processes on POSIX systems: each is a fork, and leads a process group. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "system.h"

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>

enum { RESIDENT_UNIT_BYTES = 1 };
#else
enum { RESIDENT_UNIT_BYTES = 1024 };
#endif

enum { MAX_POLL_MS = 60000 };

struct process {
    pid_t id;
    int requests;
    int replies;
    process *next;
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* The children that are not yet finished. It changes only while those signals are blocked. */
static process *living;

static void end_with_children(int number) {
    for (const process *next = living; next != NULL; next = next->next) {
        kill(-next->id, SIGKILL);
    }
    signal(number, SIG_DFL);
    raise(number);
}

/* One that is ignored, as under nohup, stays so. */
static void handle_ending_signals(void (*handler)(int)) {
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        if (signal(ending_signals[i], handler) == SIG_IGN) {
            signal(ending_signals[i], SIG_IGN);
        }
    }
}

static void mask_ending_signals(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        sigaddset(&set, ending_signals[i]);
    }
    sigprocmask(how, &set, NULL);
}

static void close_pair(const int ends[2]) {
    close(ends[0]);
    close(ends[1]);
}

/* A child that held its siblings' pipes would keep them from seeing their input end. */
static void become_child(const int input[2], const int output[2]) {
    setpgid(0, 0);
    handle_ending_signals(SIG_DFL);
    mask_ending_signals(SIG_UNBLOCK);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); /* Its group is in the background, and may still report errors. */
    for (const process *next = living; next != NULL; next = next->next) {
        close_pair((const int[]){next->requests, next->replies});
    }
    dup2(input[0], STDIN_FILENO);
    dup2(output[1], STDOUT_FILENO);
    close_pair(input);
    close_pair(output);
}

#ifdef __APPLE__
static text_list own_arguments;

/* Reading the flags cuts their lists apart, so they are copied before main(). */
__attribute__((constructor)) static void keep_arguments(void) {
    for (char **next = *_NSGetArgv(); *next != NULL; next++) {
        bt_texts_add(&own_arguments, *next);
    }
}

/* Metal's compiler is a service, which a mere copy of a process cannot reach. */
static outcome begin(const assignment *task) {
    char program[PATH_BYTES];
    char *text = assignment_text(task);
    char **arguments = calloc(own_arguments.count + 1, sizeof *arguments);
    if (text != NULL && arguments != NULL && own_arguments.count == (size_t)*_NSGetArgc() &&
        setenv(ASSIGNMENT_VARIABLE, text, 1) == 0 &&
        _NSGetExecutablePath(program, &(uint32_t){sizeof program}) == 0) {
        execv(program,
              memcpy(arguments, own_arguments.items, own_arguments.count * sizeof *arguments));
    }
    return FAILED("cannot start a process: %s", strerror(errno));
}
#else
#define begin carry_out
#endif

outcome process_start(const assignment *task, process **started) {
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    process *self = malloc(sizeof *self);
    fflush(NULL);
    signal(SIGPIPE, SIG_IGN);
    handle_ending_signals(end_with_children);
    mask_ending_signals(SIG_BLOCK);
    pid_t id = self != NULL && pipe(input) == 0 && pipe(output) == 0 ? fork() : -1;
    int failure = errno;
    if (id == 0) {
        free(self);
        become_child(input, output);
        exit(exit_status(begin(task)));
    }
    close_pair((const int[]){input[0], output[1]});
    if (id > 0) {
        setpgid(id, id);
        *self = (process){id, .requests = input[1], .replies = output[0], .next = living};
        *started = living = self;
    } else {
        close_pair((const int[]){input[1], output[0]});
        free(self);
    }
    mask_ending_signals(SIG_UNBLOCK);
    return id > 0 ? EXIT_DONE : FAILED("cannot start a process: %s", strerror(failure));
}

/* The arguments are the shell's own, and so are never read as code. */
outcome process_become(const char *command, const char *const arguments[5]) {
    char script[8192];
    if (snprintf(script, sizeof script, "%s \"$@\"", command) >= (int)sizeof script) {
        return BAD_INPUT("the command for --peer is too long");
    }
    execl("/bin/sh", "sh", "-c", script, "sh", arguments[0], arguments[1], arguments[2],
          arguments[3], (char *)NULL);
    return FAILED("cannot start the peer: %s", strerror(errno));
}

void process_write(const process *self, const char *text) {
    dprintf(self->requests, "%s", text);
}

reply_status process_read(const process *self, double deadline, char *buffer, size_t *bytes) {
    struct pollfd watched = {.fd = self->replies, .events = POLLIN};
    int ready = 0;
    while (ready <= 0) {
        double left_ms = (deadline - bt_os_now()) * 1e3;
        if (left_ms <= 0) {
            return REPLY_LATE;
        }
        ready = poll(&watched, 1, (int)ceil(fmin(left_ms, MAX_POLL_MS)));
    }
    ssize_t count = read(self->replies, buffer, *bytes);
    *bytes = count > 0 ? (size_t)count : 0;
    return count > 0 ? REPLY_CAME : REPLY_ENDED;
}

void process_pause(const process *self, bool paused) {
    kill(-self->id, paused ? SIGSTOP : SIGCONT);
}

void process_end_input(process *self) {
    close(self->requests);
    self->requests = -1;
}

/* The child is not collected here, so its number cannot yet be reused. */
static void await_end(const process *self, double deadline) {
    static const struct timespec interval = {.tv_nsec = 2000000};
    for (; bt_os_now() < deadline; nanosleep(&interval, NULL)) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)self->id, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
            ended.si_pid != 0) {
            return;
        }
    }
}

process_end process_finish(process *self, double deadline) {
    await_end(self, deadline);
    mask_ending_signals(SIG_BLOCK);
    kill(-self->id, SIGKILL);
    process **link = &living;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    mask_ending_signals(SIG_UNBLOCK);
    int status = 0;
    struct rusage usage = {0};
    wait4(self->id, &status, 0, &usage);
    close(self->replies);
    free(self);
    return (process_end){WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : NULL,
                         (int64_t)usage.ru_maxrss * RESIDENT_UNIT_BYTES};
}
