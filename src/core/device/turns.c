/* The context's lock, and its error message as each thread sees it.
 *
 * The thread that holds the lock describes failures in the context's own error. As it lets go, a
 * new message is copied to its mailbox, where the next thread's failure cannot change it. */
#include <stdlib.h>
#include <string.h>

#include "core/device/context.h"

bool bt_turns_create(turn_state *self) {
    self->lock = bt_lock_create();
    self->mail_lock = bt_lock_create();
    return self->lock != NULL && self->mail_lock != NULL;
}

void bt_turns_free(turn_state *self) {
    free(self->first.long_message);
    while (self->first.next != NULL) {
        mailbox *box = self->first.next;
        self->first.next = box->next;
        free(box->long_message);
        free(box);
    }
    bt_lock_destroy(self->lock);
    bt_lock_destroy(self->mail_lock);
}

/* Errors are set, stored and restored without regard to the long message, so that is current
 * exactly when the error is its beginning. */
static const char *whole_message(const bt_error *error, const char *long_message) {
    bool was_cut = long_message != NULL &&
                   strncmp(long_message, error->message, sizeof error->message - 1) == 0;
    return was_cut ? long_message : error->message;
}

static void set_message(bt_error *error, char **long_message, berth_status status,
                        const char *message) {
    char *whole = strlen(message) >= sizeof error->message ? bt_text_copy(message) : NULL;
    bt_error_set(error, status, "%s", message);
    free(*long_message);
    *long_message = whole;
}

/* The calling thread's, or NULL if memory ran out. It needs the mail lock. */
static mailbox *own_mailbox(turn_state *self) {
    const void *thread = bt_thread_identity();
    mailbox *box = &self->first;
    while (box != NULL && box->thread != thread && box->thread != NULL) {
        box->next = box->next != NULL ? box->next : calloc(1, sizeof *box);
        box = box->next;
    }
    if (box != NULL) {
        box->thread = thread;
    }
    return box;
}

static void post(berth_context *context, berth_status status, const char *message,
                 bool is_out_of_turn) {
    turn_state *self = &context->turns;
    bt_lock_take(self->mail_lock);
    mailbox *box = own_mailbox(self);
    if (box != NULL) {
        set_message(&box->error, &box->long_message, status, message);
        box->is_unclaimed = is_out_of_turn;
        self->latest = box;
    }
    bt_lock_release(self->mail_lock);
    bt_thread_set_mark(
        context); /* A thread's mark is the context on which its latest call failed. */
}

/* A status is cleared before each callback, so a failure may show only in its message. */
static bool post_if_new(berth_context *context) {
    bt_error *error = &context->error;
    if (error->status == BERTH_OK && strcmp(error->message, context->turns.posted.message) == 0) {
        return false;
    }
    post(context, error->status, whole_message(error, context->long_message), false);
    context->turns.posted = *error;
    error->status = BERTH_OK;
    return true;
}

berth_status bt_context_recall_failure(berth_context *context) {
    return context->error.status != BERTH_OK ? context->error.status
                                             : bt_context_report(context, &context->turns.posted);
}

static bool is_held(const berth_context *context) {
    return atomic_load_explicit(&context->turns.holder, memory_order_relaxed) ==
           bt_thread_identity();
}

/* A call may destroy the last of the context's objects, so its turn keeps the context alive. */
static void begin_turn(berth_context *context) {
    atomic_store_explicit(&context->turns.holder, bt_thread_identity(), memory_order_relaxed);
    context->references++;
}

void berth_context_lock(berth_context *context) {
    if (context == NULL) {
        return;
    }
    if (!is_held(context)) {
        bt_lock_take(context->turns.lock);
        begin_turn(context);
    }
    context->turns.depth++;
}

void berth_context_unlock(berth_context *context) {
    if (context == NULL || !is_held(context) || --context->turns.depth > 0) {
        return;
    }
    if (!post_if_new(context) && bt_thread_mark() == context) {
        bt_thread_set_mark(NULL);
    }
    bool is_last = --context->references == 0;
    atomic_store_explicit(&context->turns.holder, NULL, memory_order_relaxed);
    bt_lock_release(context->turns.lock);
    if (is_last) {
        bt_context_free(context);
    }
}

/* It never waits for a turn, since the thread whose turn it is may be waiting for this one. */
berth_status berth_context_fail(berth_context *context, berth_status status, const char *message) {
    if (context == NULL) {
        return status;
    }
    message = message != NULL ? message : berth_status_name(status);
    if (is_held(context)) {
        set_message(&context->error, &context->long_message, status, message);
    } else if (bt_lock_try(context->turns.lock)) {
        set_message(&context->error, &context->long_message, status, message);
        post_if_new(context);
        bt_lock_release(context->turns.lock);
    } else {
        post(context, status, message, true);
    }
    return status;
}

static const char *read_mail(berth_context *context) {
    turn_state *self = &context->turns;
    bt_lock_take(self->mail_lock);
    mailbox *box = own_mailbox(self);
    const mailbox *latest = self->latest;
    if (box != NULL && latest != NULL && latest != box && bt_thread_mark() != context) {
        set_message(&box->error, &box->long_message, latest->error.status,
                    whole_message(&latest->error, latest->long_message));
    }
    bt_lock_release(self->mail_lock);
    return box != NULL ? whole_message(&box->error, box->long_message) : "out of host memory";
}

const char *berth_error_message(const berth_context *context) {
    if (context == NULL) {
        return "there is no context; berth_context_create() failed or was not called";
    }
    if (is_held(context)) {
        return whole_message(&context->error, context->long_message);
    }
    if (bt_lock_try(context->turns.lock)) {
        post_if_new((berth_context *)context);
        bt_lock_release(context->turns.lock);
    }
    return read_mail((berth_context *)context);
}

/* The application's function may have had one of its own threads give the cause. */
berth_status bt_context_outcome(berth_context *context, berth_status status, const char *what) {
    if (status == BERTH_OK || status == context->error.status) {
        return status;
    }
    bt_error_set(&context->error, status, "%s failed: %s", what, berth_status_name(status));
    bt_lock_take(context->turns.mail_lock);
    mailbox *latest = context->turns.latest;
    if (latest != NULL && latest->is_unclaimed && latest->error.status == status) {
        context->error = latest->error;
        latest->is_unclaimed = false;
    }
    bt_lock_release(context->turns.mail_lock);
    return status;
}
