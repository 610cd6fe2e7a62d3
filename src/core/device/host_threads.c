/* Lends the host's cores to libberth-io and to applications, which have no threads of their own. */
#include "base/numbers.h"
#include "base/threads.h"
#include "core/device/context.h"

typedef struct {
    void (*work)(void *user, int64_t number);
    void *user;
    int64_t number;
    os_thread *thread;
} helper;

int64_t berth_context_threads(const berth_context *context) {
    HOLD(context);
    return context != NULL && context->options.threads > 0
               ? context->options.threads
               : min_of(bt_thread_core_count(), bt_thread_quota(""));
}

static void *help(void *argument) {
    const helper *self = argument;
    self->work(self->user, self->number);
    return NULL;
}

void berth_context_run_threads(berth_context *context, int64_t count,
                               void (*work)(void *user, int64_t number), void *user) {
    HOLD(context);
    if (work == NULL) {
        return;
    }
    helper helpers[MAX_THREADS];
    count = min_of(count, MAX_THREADS);
    for (int64_t i = 1; i < count; i++) {
        helpers[i] = (helper){work, user, i};
        helpers[i].thread = bt_thread_start(help, &helpers[i]);
    }
    work(user, 0);
    for (int64_t i = 1; i < count; i++) {
        if (helpers[i].thread != NULL) {
            bt_thread_join(helpers[i].thread);
        }
    }
}
