/* berthomp.dll: what Intel's oneDNN imports from Microsoft's OpenMP, for a team of one thread.
 *
 * Berth calls oneDNN from its own threads, so oneDNN must start none. Microsoft's runtime has one
 * count of threads for a whole process, and setting that would slow the application's own loops. */
#include <stdarg.h>
#include <stdint.h>

/* Declares a function that is exported under another name, and begins it. */
#define EXPORT(result, name, symbol, parameters) \
    __attribute__((dllexport)) result name parameters __asm__(symbol); \
    result name parameters

/* A region gets a pointer for each variable that it shares, and any more do no harm. */
enum { MAX_SHARED = 32 };
#define EIGHT(list) \
    (list)[0], (list)[1], (list)[2], (list)[3], (list)[4], (list)[5], (list)[6], (list)[7]

EXPORT(void, run_region, "_vcomp_fork",
       (int is_parallel, int count, void (*region)(void *, ...), ...)) {
    (void)is_parallel;
    void *shared[MAX_SHARED] = {0};
    va_list arguments;
    va_start(arguments, region);
    for (int i = 0; i < count && i < MAX_SHARED; i++) {
        shared[i] = va_arg(arguments, void *);
    }
    va_end(arguments);
    region(EIGHT(shared), EIGHT(shared + 8), EIGHT(shared + 16), EIGHT(shared + 24));
}

EXPORT(void, begin_loop, "_vcomp_for_static_simple_init_i8",
       (uint64_t first, uint64_t last, int64_t step, int rises, uint64_t *own_first,
        uint64_t *own_last)) {
    (void)step;
    (void)rises;
    *own_first = first;
    *own_last = last;
}

EXPORT(void, end_loop, "_vcomp_for_static_end", (void)) {
}

EXPORT(void, wait_for_team, "_vcomp_barrier", (void)) {
}

EXPORT(void, ask_for_threads, "_vcomp_set_num_threads", (int threads)) {
    (void)threads;
}

EXPORT(int, own_number, "omp_get_thread_num", (void)) {
    return 0;
}

EXPORT(int, team_size, "omp_get_num_threads", (void)) {
    return 1;
}

EXPORT(int, largest_team, "omp_get_max_threads", (void)) {
    return 1;
}

EXPORT(int, is_in_region, "omp_in_parallel", (void)) {
    return 0;
}
