/* The operating system's threads, and a way for them to sleep until they are wanted. */
#ifndef BERTH_BASE_THREADS_H
#define BERTH_BASE_THREADS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct os_thread os_thread;

/* As much as a main thread has. macOS gives others 512 KiB, and a driver's compiler recurses. */
enum { THREAD_STACK_BYTES = 8 << 20 };

/* For one context: more than any machine has cores. */
enum { MAX_THREADS = 1024 };

/* Starts a thread that takes none of the application's signals, or returns NULL. */
os_thread *bt_thread_start(void *(*body)(void *argument), void *argument);
void bt_thread_join(os_thread *thread);

/* Keeps the application's signals from the calling thread, or lets them in again as they were.
 * Asking twice for the same does nothing. */
void bt_thread_hold_signals(bool holds);

/* Lets another thread have this core, if one is waiting for it. */
void bt_thread_yield(void);

/* Where the system can, lets the calling thread run on just these cores. */
void bt_thread_set_cores(const int *cores, size_t count);

/* The cores that the calling thread may run on. */
int bt_thread_core_count(void);

/* The cores' worth of time that the control groups allow, rounded up; or INT_MAX. More threads than
 * that use it up early, and are then all stopped. On a Mac it is the performance cores. `root` is
 * "" except in tests. */
int bt_thread_quota(const char *root);

/* What no other thread that is alive has. */
const void *bt_thread_identity(void);

/* One pointer for each thread, at first NULL. MinGW's _Thread_local aborts if memory runs out. */
const void *bt_thread_mark(void);
void bt_thread_set_mark(const void *value);

/* A mutex, which a thread must not take twice. */
typedef struct os_lock os_lock;

os_lock *bt_lock_create(void);
void bt_lock_destroy(os_lock *lock);
void bt_lock_take(os_lock *lock);
bool bt_lock_try(os_lock *lock);
void bt_lock_release(os_lock *lock);

/* What sleeping threads wait at. */
typedef struct os_bell os_bell;

os_bell *bt_bell_create(void);
void bt_bell_destroy(os_bell *bell);

/* Sleeps until `is_wanted`, which is asked first and after each ring. */
void bt_bell_wait(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument);

/* The same for up to `seconds`. It returns the last answer. */
bool bt_bell_wait_for(os_bell *bell, bool (*is_wanted)(const void *argument), const void *argument,
                      double seconds);

void bt_bell_ring(os_bell *bell);

#endif
