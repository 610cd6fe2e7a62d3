/* Sets and restores a thread's floating-point mode and OpenMP settings. */
#include "backends/cpu/thread_mode.h"

#include <limits.h>

#include "base/numbers.h"
#include "base/os.h"
#include "base/threads.h"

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

static int within_quota(int cores, const char *root) {
    return (int)min_of(min_of(cores, bt_thread_quota(root)), MAX_THREADS);
}

#ifdef _OPENMP
#include <omp.h>

static int swap_openmp_threads(int threads) {
    int old = omp_get_max_threads();
    omp_set_num_threads(threads);
    return old;
}

/* Inside the application's own parallel region, the other cores are taken. OpenMP's own default
 * knows of no quota, but a count that it was given stands. */
int bt_usual_threads(int requested, const char *root) {
    if (requested > 0) {
        return requested;
    }
    if (omp_in_parallel()) {
        return 1;
    }
    int threads = omp_get_max_threads();
    bool was_given = bt_os_variable("OMP_NUM_THREADS") != NULL || threads != omp_get_num_procs();
    return (int)min_of(was_given ? threads : within_quota(threads, root), omp_get_thread_limit());
}

void bt_thread_unbind(void) {
    enum { MAX_CORES = 1024 };
    int cores[MAX_CORES];
    int count = 0;
    for (int place = 0; place < omp_get_num_places(); place++) {
        int more = omp_get_place_num_procs(place);
        if (count + more <= MAX_CORES) {
            omp_get_place_proc_ids(place, cores + count);
            count += more;
        }
    }
    if (count > 0) {
        bt_thread_set_cores(cores, (size_t)count);
    }
}
#else
static int swap_openmp_threads(int threads) {
    return threads;
}

int bt_usual_threads(int requested, const char *root) {
    const char *given = bt_os_variable("OMP_NUM_THREADS");
    int64_t threads = requested > 0 || given == NULL ? requested : strtoll(given, NULL, 10);
    return threads > 0 ? (int)min_of(threads, INT_MAX) : within_quota(bt_thread_core_count(), root);
}

void bt_thread_unbind(void) {
}
#endif

thread_mode bt_thread_mode_enter(void) {
    int threads = swap_openmp_threads(1);
    return (thread_mode){swap_mode(training_mode), threads};
}

void bt_thread_mode_leave(thread_mode old) {
    swap_mode(old.floating_point);
    swap_openmp_threads(old.openmp_threads);
}
