/* Terminals and signals on POSIX systems. */
#include "cli/common/system.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct {
    int number;
    outcome cause;
} signals[] = {{SIGINT, EXIT_INTERRUPTED}, {SIGTERM, EXIT_TERMINATED}, {SIGHUP, EXIT_HUNG_UP}};

static struct sigaction earlier[COUNT_OF(signals)];
static _Atomic(interruption_handler *) told;

void prepare_streams(void) {
}

bool is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void note_bus_error(int number, siginfo_t *cause, void *registers) {
    (void)registers;
    if (cause->si_code == BUS_ADRERR) {
        ssize_t written =
            write(STDERR_FILENO, LOST_MAPPING_MESSAGE, sizeof LOST_MAPPING_MESSAGE - 1);
        (void)written;
        _exit(EXIT_FAILED);
    }
    end_by(number);
}

void guard_process(void) {
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE,
           SIG_IGN); /* The work is worth more than the lines about it that nobody reads. */
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = note_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

static void note_signal(int number) {
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (signals[i].number == number && !told(signals[i].cause)) {
            end_by(number);
        }
    }
}

/* A write is not restarted, since it may be waiting for a pipe that nobody reads. */
void handle_interruptions(interruption_handler *handler) {
    struct sigaction action = {.sa_handler = note_signal};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (handler == NULL) {
            sigaction(signals[i].number, &earlier[i], NULL);
            continue;
        }
        told = handler;
        sigaction(signals[i].number, NULL, &earlier[i]);
        bool is_under_nohup = signals[i].number == SIGHUP && earlier[i].sa_handler == SIG_IGN;
        sigaction(signals[i].number, is_under_nohup ? NULL : &action, NULL);
    }
}
