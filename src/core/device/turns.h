/* How threads take turns at a context, and how each learns of its own failures. */
#ifndef BERTH_CORE_DEVICE_TURNS_H
#define BERTH_CORE_DEVICE_TURNS_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/threads.h"

/* The message that one thread was last given. */
typedef struct mailbox {
    const void *thread;
    bt_error error;
    char *long_message;
    bool is_unclaimed; /* Whether it was given during another thread's turn. */
    struct mailbox *next;
} mailbox;

typedef struct {
    os_lock *lock;
    _Atomic(const void *) holder;
    size_t depth;
    bt_error posted; /* The context's error, as it was when it last went to a mailbox. */

    os_lock *mail_lock; /* For the rest, which must not wait for another thread's long call. */
    mailbox first;      /* So that a lone thread needs no memory to learn of a failure. */
    mailbox *latest;
} turn_state;

/* False if memory ran out. The state begins zeroed, and is to be freed in any case. */
bool bt_turns_create(turn_state *self);
void bt_turns_free(turn_state *self);

#endif
