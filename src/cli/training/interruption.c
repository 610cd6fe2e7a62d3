/* Catches the signals that ask a program to end. */
#include "cli/training/interruption.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* One request often arrives twice, from a parent such as timeout and by the process group. */
enum { ECHO_MILLISECONDS = 250 };

static const struct {
    int number;
    outcome status;
} signals[] = {{SIGINT, EXIT_INTERRUPTED}, {SIGTERM, EXIT_TERMINATED}, {SIGHUP, EXIT_HUNG_UP}};

static struct sigaction earlier[COUNT_OF(signals)];
static bool is_catching;
static atomic_int caught;
static atomic_llong first_time;
static _Atomic(berth_cancellation *) watched;

/* Nobody is impatient at a terminal that has gone, so a hangup never ends the program. */
static void note_signal(int number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long milliseconds = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    int none = 0;
    atomic_compare_exchange_strong(&caught, &none, number);
    berth_cancellation_request(watched);
    long long first = 0;
    if (number != SIGHUP && !atomic_compare_exchange_strong(&first_time, &first, milliseconds) &&
        milliseconds - first > ECHO_MILLISECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* A write is not restarted, since it may be waiting for a pipe that nobody reads. */
void catch_interruptions(berth_cancellation *flag) {
    struct sigaction action = {.sa_handler = note_signal};
    watched = flag;
    is_catching = true;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i].number, NULL, &earlier[i]);
        bool is_under_nohup = signals[i].number == SIGHUP && earlier[i].sa_handler == SIG_IGN;
        sigaction(signals[i].number, is_under_nohup ? NULL : &action, NULL);
    }
}

void defer_interruptions(void) {
    watched = NULL;
}

void release_interruptions(void) {
    for (size_t i = 0; is_catching && caught == 0 && i < COUNT_OF(signals); i++) {
        sigaction(signals[i].number, &earlier[i], NULL);
    }
    is_catching = false;
}

outcome interruption(void) {
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (caught == signals[i].number) {
            return signals[i].status;
        }
    }
    return EXIT_DONE;
}
