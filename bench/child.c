/* Starts, talks to, pauses and ends child processes. */
#include "child.h"

#include <errno.h>
#include <inttypes.h>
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

#ifdef __APPLE__
enum { RESIDENT_UNIT_BYTES = 1 };
#else
enum { RESIDENT_UNIT_BYTES = 1024 };
#endif

enum { READ_BYTES = 4096, MAX_LINE_BYTES = 64 << 20, MAX_POLL_MS = 60000 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* The children that are not yet finished. It changes only while those signals are blocked. */
static child *living;

double clock_seconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void end_with_children(int number) {
    for (const child *next = living; next != NULL; next = next->next) {
        kill(-next->process, SIGKILL);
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
    for (const child *next = living; next != NULL; next = next->next) {
        close_pair((const int[]){next->requests, next->replies});
    }
    dup2(input[0], STDIN_FILENO);
    dup2(output[1], STDOUT_FILENO);
    close_pair(input);
    close_pair(output);
}

outcome child_start(child *self, child_main run, const void *argument) {
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    fflush(NULL);
    signal(SIGPIPE, SIG_IGN);
    handle_ending_signals(end_with_children);
    mask_ending_signals(SIG_BLOCK);
    pid_t process = pipe(input) == 0 && pipe(output) == 0 ? fork() : -1;
    int failure = errno;
    if (process == 0) {
        become_child(input, output);
        exit(exit_status(run(argument)));
    }
    close_pair((const int[]){input[0], output[1]});
    if (process > 0) {
        setpgid(process, process);
        *self = (child){process, .requests = input[1], .replies = output[0], .next = living};
        living = self;
    } else {
        close_pair((const int[]){input[1], output[0]});
    }
    mask_ending_signals(SIG_UNBLOCK);
    return process > 0 ? EXIT_DONE : FAILED("cannot start a process: %s", strerror(failure));
}

void child_send(const child *self, int64_t number) {
    dprintf(self->requests, "%" PRId64 "\n", number);
}

static reply_status receive_more(child *self, double deadline) {
    struct pollfd watched = {.fd = self->replies, .events = POLLIN};
    int ready = 0;
    while (ready <= 0) {
        double left_ms = (deadline - clock_seconds()) * 1e3;
        if (left_ms <= 0) {
            return REPLY_LATE;
        }
        ready = poll(&watched, 1, (int)ceil(fmin(left_ms, MAX_POLL_MS)));
    }
    size_t capacity = self->received_bytes + READ_BYTES;
    char *larger = capacity <= MAX_LINE_BYTES ? realloc(self->received, capacity) : NULL;
    if (larger == NULL) {
        return REPLY_ENDED;
    }
    self->received = larger;
    ssize_t count = read(self->replies, larger + self->received_bytes, READ_BYTES);
    self->received_bytes += count > 0 ? (size_t)count : 0;
    return count > 0 ? REPLY_CAME : REPLY_ENDED;
}

reply_status child_receive(child *self, double deadline, const char **line) {
    if (self->returned_bytes > 0) {
        self->received_bytes -= self->returned_bytes;
        memmove(self->received, self->received + self->returned_bytes, self->received_bytes);
        self->returned_bytes = 0;
    }
    for (size_t length = 0;; length++) {
        reply_status status =
            length < self->received_bytes ? REPLY_CAME : receive_more(self, deadline);
        if (status != REPLY_CAME) {
            return status;
        }
        if (self->received[length] == '\n') {
            self->returned_bytes = length + 1;
            self->received[length] = '\0';
            self->received[strcspn(self->received, "\r")] = '\0';
            *line = self->received;
            return REPLY_CAME;
        }
    }
}

/* A needless SIGCONT could cancel the stop that a tracer, such as a leak checker, is waiting for.
 */
void child_pause(child *self, bool paused) {
    if (self->process > 0 && self->paused != paused) {
        self->paused = paused;
        kill(-self->process, paused ? SIGSTOP : SIGCONT);
    }
}

void child_end_input(child *self) {
    child_pause(self, false);
    close(self->requests);
    self->requests = -1;
}

/* The child is not collected here, so its number cannot yet be reused. */
static void await_end(const child *self, double deadline) {
    static const struct timespec interval = {.tv_nsec = 2000000};
    for (; clock_seconds() < deadline; nanosleep(&interval, NULL)) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)self->process, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
            ended.si_pid != 0) {
            return;
        }
    }
}

void child_finish(child *self, double deadline) {
    if (self->process <= 0) {
        return;
    }
    child_end_input(self);
    await_end(self, deadline);
    mask_ending_signals(SIG_BLOCK);
    kill(-self->process, SIGKILL);
    child **link = &living;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    mask_ending_signals(SIG_UNBLOCK);
    int status = 0;
    struct rusage usage = {0};
    wait4(self->process, &status, 0, &usage);
    close(self->replies);
    free(self->received);
    *self = (child){.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                    .signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                    .peak_resident_bytes = (int64_t)usage.ru_maxrss * RESIDENT_UNIT_BYTES};
}

outcome child_ask(const char *task, child_main run, const void *argument, double seconds,
                  json_t **answer) {
    child asked = {0};
    STEP(child_start(&asked, run, argument));
    double deadline = clock_seconds() + seconds;
    const char *line = NULL;
    reply_status status = child_receive(&asked, deadline, &line);
    *answer = status == REPLY_CAME ? json_loads(line, JSON_DECODE_ANY, NULL) : NULL;
    child_finish(&asked, fmin(deadline, clock_seconds() + FAREWELL_SECONDS));
    if (*answer != NULL) {
        return EXIT_DONE;
    }
    if (status == REPLY_LATE) {
        return FAILED("%s took more than %g s; --time-limit allows longer", task, seconds);
    }
    if (asked.signal_number != 0) {
        return FAILED("%s ended with a signal: %s", task, strsignal(asked.signal_number));
    }
    if (asked.exit_code == EXIT_FAILED || asked.exit_code == EXIT_BAD_INPUT) {
        return (outcome)asked.exit_code;
    }
    return FAILED("%s gave no answer that could be read", task);
}

outcome child_reply(json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
    if (text == NULL) {
        return FAILED("out of memory");
    }
    puts(text);
    fflush(stdout);
    free(text);
    return EXIT_DONE;
}
