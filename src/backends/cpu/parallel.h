/* The CPU backend's use of threads, and of the processor's state. */
#ifndef BERTH_BACKENDS_CPU_PARALLEL_H
#define BERTH_BACKENDS_CPU_PARALLEL_H

#include "backends/cpu/kernel.h"

/* Compiles a loop for AVX2 as well, and picks at load time. Neither copy fuses multiplies with
 * adds, so both give the same bits. ThreadSanitizer is not yet running when the pick is made. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

/* Does the items from `begin` up to but not including `end`. */
typedef void (*range_function)(const cpu_task *task, int64_t begin, int64_t end);

/* Shares `count` items out among the task's threads. `item_cost` is roughly the elements that one
 * item touches: work too small to repay waking a thread stays on the calling one. */
void bt_parallel_for(const cpu_task *task, int64_t count, int64_t item_cost, range_function body);

/* What a call to libm, or a draw of random bits, costs against streaming one element. */
enum { SLOW_ELEMENT_COST = 16 };

/* How many threads to use, given what the application asked for, which may be 0. */
int bt_parallel_threads(int requested);

/* The calling thread's OpenMP settings. */
typedef struct {
    int threads;
    bool dynamic;
} team_settings;

/* oneDNN divides its work for the number of threads that is set, and silently leaves out the shares
 * of any that OpenMP withholds. So this gives the caller's teams a fixed size, and returns the size
 * that they really get: `threads` or fewer, and 1 inside the application's own parallel region. */
int bt_parallel_claim(int threads, team_settings *old);
void bt_parallel_restore(team_settings old);

/* Makes a team's threads flush denormals to zero, which keeps late training steps from slowing
 * down, and puts them back as they were. `saved` has room for one value a thread. */
void bt_parallel_enter(int threads, uint64_t *saved);
void bt_parallel_leave(int threads, const uint64_t *saved);

#endif
