/* Runs loops on OpenMP's threads, and sets and restores their floating-point mode. */
#include "backends/cpu/parallel.h"

#include "base/numbers.h"

#ifdef _OPENMP
#include <omp.h>
#define TEAM _Pragma("omp parallel num_threads(threads) if (threads > 1)")
#else
#define TEAM (void)threads;
#define omp_get_thread_num() 0
#define omp_get_num_threads() 1
#endif

#if defined(__SSE2__)
#include <xmmintrin.h>

/* MXCSR with every exception masked, rounding to nearest, and denormals read and written as 0. */
static const uint64_t training_mode = 0x9FC0;

static uint64_t swap_mode(uint64_t mode) {
    uint64_t old = _mm_getcsr();
    _mm_setcsr((unsigned)mode);
    return old;
}
#elif defined(__aarch64__)
/* FPCR with only flush-to-zero set. */
static const uint64_t training_mode = 1U << 24;

static uint64_t swap_mode(uint64_t mode) {
    uint64_t old = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(old));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
    return old;
}
#else
static const uint64_t training_mode = 0;

static uint64_t swap_mode(uint64_t mode) {
    return mode;
}
#endif

/* A team takes 1 to 2 us to start and join, in which one thread streams about this many floats. */
enum { MIN_PARALLEL_ELEMENTS = 16384 };

void bt_parallel_for(const cpu_task *task, int64_t count, int64_t item_cost, range_function body) {
    int threads = task->threads;
    if (threads == 1 || count < 2 || (double)count * (double)item_cost < MIN_PARALLEL_ELEMENTS) {
        body(task, 0, count);
        return;
    }
    /* Always the whole team: libgomp ends and restarts threads when a team's size changes. */
    TEAM {
        int64_t share = divide_up(count, omp_get_num_threads());
        int64_t begin = share * omp_get_thread_num();
        if (begin < count) {
            body(task, begin, min_of(begin + share, count));
        }
    }
}

#ifdef _OPENMP

int bt_parallel_threads(int requested) {
    return (int)min_of(requested > 0 ? requested : omp_get_max_threads(), omp_get_thread_limit());
}

int bt_parallel_claim(int threads, team_settings *old) {
    *old = (team_settings){omp_get_max_threads(), omp_get_dynamic() != 0};
    omp_set_dynamic(0);
    threads = omp_in_parallel() ? 1 : threads;
    int granted = 1;
    TEAM {
        if (omp_get_thread_num() == 0) {
            granted = omp_get_num_threads();
        }
    }
    omp_set_num_threads(granted);
    return granted;
}

void bt_parallel_restore(team_settings old) {
    omp_set_num_threads(old.threads);
    omp_set_dynamic(old.dynamic);
}

#else

int bt_parallel_threads(int requested) {
    (void)requested;
    return 1;
}

int bt_parallel_claim(int threads, team_settings *old) {
    (void)threads;
    *old = (team_settings){1, false};
    return 1;
}

void bt_parallel_restore(team_settings old) {
    (void)old;
}

#endif

/* libgomp's threads each keep their own mode. LLVM's OpenMP gives a team its caller's mode and
 * undoes the caller's changes when the team ends, so the caller's is set outside it as well. */
void bt_parallel_enter(int threads, uint64_t *saved) {
    TEAM {
        saved[omp_get_thread_num()] = swap_mode(training_mode);
    }
    swap_mode(training_mode);
}

void bt_parallel_leave(int threads, const uint64_t *saved) {
    TEAM {
        swap_mode(saved[omp_get_thread_num()]);
    }
    swap_mode(saved[0]);
}
