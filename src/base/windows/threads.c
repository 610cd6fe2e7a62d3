/* Threads on Windows. */
#include "base/threads.h"

#include <limits.h>
#include <process.h>
#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

struct os_thread {
    HANDLE handle;
    void *(*body)(void *argument);
    void *argument;
};

struct os_bell {
    SRWLOCK lock;
    CONDITION_VARIABLE rung;
};

static unsigned __stdcall run_body(void *argument) {
    const os_thread *thread = argument;
    thread->body(thread->argument);
    return 0;
}

os_thread *bt_thread_start(void *(*body)(void *argument), void *argument) {
    os_thread *thread = malloc(sizeof *thread);
    if (thread == NULL) {
        return NULL;
    }
    *thread = (os_thread){NULL, body, argument};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it returns a handle. */
    thread->handle = (HANDLE)_beginthreadex(NULL, THREAD_STACK_BYTES, run_body, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread->handle == NULL) {
        free(thread);
        return NULL;
    }
    return thread;
}

void bt_thread_join(os_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

/* A console's events have threads of their own. */
void bt_thread_hold_signals(bool holds) {
    (void)holds;
}

void bt_thread_yield(void) {
    SwitchToThread();
}

/* A new thread gets the process's cores, and not its maker's, so none has to be set free. */
void bt_thread_set_cores(const int *cores, size_t count) {
    (void)cores;
    (void)count;
}

int bt_thread_core_count(void) {
    DWORD_PTR allowed = 0;
    DWORD_PTR present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    /* A mask covers one group of up to 64, and a process that is not confined may use them all. */
    return allowed != present ? __builtin_popcountll(allowed)
                              : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int bt_thread_quota(const char *root) {
    (void)root;
    return INT_MAX;
}

const void *bt_thread_identity(void) {
    return (const void *)(uintptr_t)GetCurrentThreadId(); /* NOLINT(performance-no-int-to-ptr) */
}

static DWORD mark_slot;

__attribute__((constructor)) static void take_mark_slot(void) {
    mark_slot = TlsAlloc();
}

__attribute__((destructor)) static void free_mark_slot(void) {
    TlsFree(mark_slot);
}

const void *bt_thread_mark(void) {
    return TlsGetValue(mark_slot);
}

void bt_thread_set_mark(const void *value) {
    TlsSetValue(mark_slot, (void *)value);
}

struct os_lock {
    SRWLOCK mutex;
};

os_lock *bt_lock_create(void) {
    os_lock *lock = malloc(sizeof *lock);
    if (lock != NULL) {
        InitializeSRWLock(&lock->mutex);
    }
    return lock;
}

void bt_lock_destroy(os_lock *lock) {
    free(lock);
}

void bt_lock_take(os_lock *lock) {
    AcquireSRWLockExclusive(&lock->mutex);
}

bool bt_lock_try(os_lock *lock) {
    return TryAcquireSRWLockExclusive(&lock->mutex) != 0;
}

void bt_lock_release(os_lock *lock) {
    ReleaseSRWLockExclusive(&lock->mutex);
}

os_bell *bt_bell_create(void) {
    os_bell *bell = malloc(sizeof *bell);
    if (bell != NULL) {
        InitializeSRWLock(&bell->lock);
        InitializeConditionVariable(&bell->rung);
    }
    return bell;
}

void bt_bell_destroy(os_bell *bell) {
    free(bell);
}

void bt_bell_wait(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument) {
    AcquireSRWLockExclusive(&bell->lock);
    while (!is_wanted(argument)) {
        SleepConditionVariableSRW(&bell->rung, &bell->lock, INFINITE, 0);
    }
    ReleaseSRWLockExclusive(&bell->lock);
}

bool bt_bell_wait_for(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument,
                      double seconds) {
    AcquireSRWLockExclusive(&bell->lock);
    while (!is_wanted(argument) &&
           SleepConditionVariableSRW(&bell->rung, &bell->lock, (DWORD)(seconds * 1e3), 0)) {
    }
    ReleaseSRWLockExclusive(&bell->lock);
    return is_wanted(argument);
}

void bt_bell_ring(os_bell *bell) {
    AcquireSRWLockExclusive(&bell->lock);
    WakeAllConditionVariable(&bell->rung);
    ReleaseSRWLockExclusive(&bell->lock);
}
