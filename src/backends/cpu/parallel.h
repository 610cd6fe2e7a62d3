/* Shares loops out among the threads of a task's team. */
#ifndef BERTH_BACKENDS_CPU_PARALLEL_H
#define BERTH_BACKENDS_CPU_PARALLEL_H

#include "backends/cpu/kernel.h"
#include "base/numbers.h"
#include "base/x86.h"

/* Begins a static function without a result, which is compiled for AVX2 as well, and picks a copy
 * when it is called. Neither fuses multiplies with adds, so both give the same bits. GCC's
 * target_clones would do it only on glibc. */
#ifdef __x86_64__
#define VECTORIZED(name, parameters, arguments) \
    static inline __attribute__((always_inline)) void name##_body parameters; \
    __attribute__((target("avx2"))) static void name##_avx2 parameters { \
        name##_body arguments; \
    } \
    static void name##_plain parameters { \
        name##_body arguments; \
    } \
    static void name parameters { \
        if (bt_x86_has(X86_AVX2)) { \
            name##_avx2 arguments; \
        } else { \
            name##_plain arguments; \
        } \
    } \
    static inline void name##_body parameters
#else
#define VECTORIZED(name, parameters, arguments) static void name parameters
#endif

/* The same for a range_function, whose parameters are `task`, `begin` and `end`. */
#define VECTORIZED_RANGE(name) \
    VECTORIZED(name, (const cpu_task *task, int64_t begin, int64_t end), (task, begin, end))

typedef struct {
    int64_t begin;
    int64_t end;
} interval;

static inline int64_t length_of(interval range) {
    return range.end - range.begin;
}

/* One of `parts` nearly equal parts of `count` things, which begin at multiples of `grain`. */
static inline interval part_of(int64_t count, int64_t grain, int64_t parts, int64_t index) {
    int64_t grains = divide_up(count, grain);
    return (interval){min_of(grains * index / parts * grain, count),
                      min_of(grains * (index + 1) / parts * grain, count)};
}

/* A job whose items need scratch memory has as many places for it as can be in use at once. */
static inline int64_t scratch_places(const cpu_task *task, int64_t items) {
    return min_of(items, task->cpu->threads);
}

static inline int64_t scratch_place(const cpu_task *task, int64_t items, int64_t item,
                                    const team_member *member) {
    return items < task->cpu->threads ? item : member->index;
}

/* Does the items from `begin` up to but not including `end`. */
typedef void (*range_function)(const cpu_task *task, int64_t begin, int64_t end);

/* Shares `count` items out among the task's threads. `item_cost` is roughly the elements that one
 * item touches: work too small to repay handing over stays on the calling thread. */
void bt_parallel_for(const cpu_task *task, int64_t count, int64_t item_cost, range_function body);

/* The same where the items are equal runs of the result, which goes on through the epilogue. */
void bt_parallel_produce(const cpu_task *task, int64_t count, int64_t item_cost,
                         range_function body);

/* What a call to libm, or a draw of random bits, costs against streaming one element. */
enum { SLOW_ELEMENT_COST = 16 };

/* A piece of a result, and as much of two other tensors, fit in the nearest cache. */
enum { EPILOGUE_ELEMENTS = 2048 };

/* Adds up `count` versions of the result, which lie one after another from `parts`, in that order,
 * and passes the sum through the epilogue. The parts are spoiled. */
void bt_join_parts(const cpu_task *task, float *parts, int64_t count);

#endif
