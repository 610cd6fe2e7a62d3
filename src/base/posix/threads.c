/* Threads on POSIX systems. */
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

struct os_thread {
    pthread_t handle;
};

struct os_bell {
    pthread_mutex_t lock;
    pthread_cond_t rung;
};

/* Returns the mask that the thread had. */
static sigset_t block_signals(void) {
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    /* These come from a thread's own faults, and a crash handler must still see them. */
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) {
        sigdelset(&all, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    return earlier;
}

void bt_thread_hold_signals(bool holds) {
    static _Thread_local bool is_holding;
    static _Thread_local sigset_t earlier;
    if (holds && !is_holding) {
        earlier = block_signals();
    } else if (!holds && is_holding) {
        pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    }
    is_holding = holds;
}

os_thread *bt_thread_start(void *(*body)(void *argument), void *argument) {
    os_thread *thread = malloc(sizeof *thread);
    pthread_attr_t attributes;
    if (thread == NULL || pthread_attr_init(&attributes) != 0) {
        free(thread);
        return NULL;
    }
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    sigset_t callers = block_signals();
    int failure = pthread_create(&thread->handle, &attributes, body, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_attr_destroy(&attributes);
    if (failure != 0) {
        free(thread);
        return NULL;
    }
    return thread;
}

void bt_thread_join(os_thread *thread) {
    pthread_join(thread->handle, NULL);
    free(thread);
}

void bt_thread_yield(void) {
    sched_yield();
}

static _Thread_local const void *mark;

const void *bt_thread_identity(void) {
    return &mark;
}

const void *bt_thread_mark(void) {
    return mark;
}

void bt_thread_set_mark(const void *value) {
    mark = value;
}

struct os_lock {
    pthread_mutex_t mutex;
};

os_lock *bt_lock_create(void) {
    os_lock *lock = malloc(sizeof *lock);
    if (lock != NULL && pthread_mutex_init(&lock->mutex, NULL) == 0) {
        return lock;
    }
    free(lock);
    return NULL;
}

void bt_lock_destroy(os_lock *lock) {
    if (lock != NULL) {
        pthread_mutex_destroy(&lock->mutex);
        free(lock);
    }
}

void bt_lock_take(os_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

bool bt_lock_try(os_lock *lock) {
    return pthread_mutex_trylock(&lock->mutex) == 0;
}

void bt_lock_release(os_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

os_bell *bt_bell_create(void) {
    os_bell *bell = malloc(sizeof *bell);
    if (bell != NULL && pthread_mutex_init(&bell->lock, NULL) == 0) {
        if (pthread_cond_init(&bell->rung, NULL) == 0) {
            return bell;
        }
        pthread_mutex_destroy(&bell->lock);
    }
    free(bell);
    return NULL;
}

void bt_bell_destroy(os_bell *bell) {
    if (bell != NULL) {
        pthread_cond_destroy(&bell->rung);
        pthread_mutex_destroy(&bell->lock);
        free(bell);
    }
}

void bt_bell_wait(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument) {
    pthread_mutex_lock(&bell->lock);
    while (!is_wanted(argument)) {
        pthread_cond_wait(&bell->rung, &bell->lock);
    }
    pthread_mutex_unlock(&bell->lock);
}

bool bt_bell_wait_for(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument,
                      double seconds) {
    const long nanoseconds = 1000000000;
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    long long after = end.tv_nsec + (long long)(seconds * 1e9);
    end =
        (struct timespec){end.tv_sec + (time_t)(after / nanoseconds), (long)(after % nanoseconds)};
    pthread_mutex_lock(&bell->lock);
    while (!is_wanted(argument) && pthread_cond_timedwait(&bell->rung, &bell->lock, &end) == 0) {
    }
    pthread_mutex_unlock(&bell->lock);
    return is_wanted(argument);
}

void bt_bell_ring(os_bell *bell) {
    pthread_mutex_lock(&bell->lock);
    pthread_cond_broadcast(&bell->rung);
    pthread_mutex_unlock(&bell->lock);
}
