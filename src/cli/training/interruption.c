/* Notes the requests to end a program, and tells one from several. */
#include "cli/training/interruption.h"

#include <stdatomic.h>

#include "base/os.h"
#include "cli/common/system.h"

/* One request often arrives twice, from a parent such as timeout and by the process group. */
enum { ECHO_MILLISECONDS = 250 };

static bool is_catching;
static atomic_int caught;
static atomic_llong first_time;
static _Atomic(berth_cancellation *) watched;
static atomic_int watchers; /* The handlers that may be using that. */

/* Nobody is impatient at a terminal that has gone, so a hangup never ends the program. */
static bool note(outcome cause) {
    long long milliseconds = (long long)(bt_os_now() * 1e3);
    int none = EXIT_DONE;
    atomic_compare_exchange_strong(&caught, &none, cause);
    watchers++;
    berth_cancellation_request(watched);
    watchers--;
    long long first = 0;
    return cause == EXIT_HUNG_UP ||
           atomic_compare_exchange_strong(&first_time, &first, milliseconds) ||
           milliseconds - first <= ECHO_MILLISECONDS;
}

void catch_interruptions(berth_cancellation *flag) {
    watched = flag;
    is_catching = true;
    handle_interruptions(note);
}

void defer_interruptions(void) {
    watched = NULL;
    while (watchers > 0) {
    }
}

void release_interruptions(void) {
    if (is_catching && caught == EXIT_DONE) {
        handle_interruptions(NULL);
    }
    is_catching = false;
}

outcome interruption(void) {
    return (outcome)caught;
}
