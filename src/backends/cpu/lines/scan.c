/* Folds and scans. A thread takes neighbouring lines side by side, and keeps floats' totals in
 * double. */
#include "backends/cpu/kernels.h"

enum { LINES_AT_ONCE = 256 };

/* Some neighbouring lines, in the order in which they are combined. */
typedef struct {
    const void *x; /* These two point at the first line's first element. */
    void *y;
    int64_t length;
    int64_t step;
    int64_t lines;
    bool scans;
    bool exclusive;
} walk;

#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* A single line has calls of its own, in which its total stays in a register, and in which a fold
 * of integers is vectorized along it. */
#define DEFINE_WALK(name, element, total, identity, COMBINE) \
    static inline void name##_loop(walk at, int64_t lines, int64_t step, bool scans) { \
        total totals[LINES_AT_ONCE]; \
        for (int64_t i = 0; i < lines; i++) { \
            totals[i] = (identity); \
        } \
        for (int64_t place = 0; place < at.length; place++) { \
            for (int64_t i = 0; i < lines; i++) { \
                total before = totals[i]; \
                totals[i] = COMBINE(before, ((const element *)at.x)[place * step + i]); \
                if (scans) { \
                    ((element *)at.y)[place * step + i] = \
                        (element)(at.exclusive ? before : totals[i]); \
                } \
            } \
        } \
        for (int64_t i = 0; !scans && i < lines; i++) { \
            ((element *)at.y)[i] = (element)totals[i]; \
        } \
    } \
    VECTORIZED(name, (walk at), (at)) { \
        if (at.lines > 1) { \
            name##_loop(at, at.lines, at.step, at.scans); \
        } else if (at.scans || at.step != 1) { \
            name##_loop(at, 1, at.step, at.scans); \
        } else { \
            name##_loop(at, 1, 1, false); \
        } \
    }

DEFINE_WALK(add_floats, float, double, 0, SUM)
DEFINE_WALK(multiply_floats, float, double, 1, PRODUCT)
DEFINE_WALK(add_integers, uint32_t, uint32_t, 0, SUM)
DEFINE_WALK(multiply_integers, uint32_t, uint32_t, 1, PRODUCT)
DEFINE_WALK(maximize_integers, int32_t, int32_t, INT32_MIN, LARGER)

typedef void walk_function(walk at);

static walk_function *choose_walk(const operation *op) {
    bool floats = op->inputs[0].dtype == BERTH_FLOAT32;
    switch (op->attributes.scan.function) {
    case COMBINE_SUM:
        return floats ? add_floats : add_integers;
    case COMBINE_PRODUCT:
        return floats ? multiply_floats : multiply_integers;
    default:
        return maximize_integers;
    }
}

static void walk_lines(const cpu_task *task, int64_t begin, int64_t end) {
    const operation *op = task->op;
    const scan_attributes *scan = &op->attributes.scan;
    line_sizes sizes = type_lines(&op->inputs[0]);
    walk_function *function = choose_walk(op);
    walk at = {.length = sizes.length,
               .step = scan->reverse ? -sizes.inner : sizes.inner,
               .scans = op->kind == OP_SCAN,
               .exclusive = scan->exclusive};
    for (; begin < end; begin += at.lines) {
        int64_t column = begin % sizes.inner;
        int64_t first = (begin - column) * sizes.length + column;
        first += scan->reverse ? (sizes.length - 1) * sizes.inner : 0;
        at.lines = min_of(min_of(end - begin, sizes.inner - column), LINES_AT_ONCE);
        at.x = (const uint32_t *)task->inputs[0] + first;
        at.y = (uint32_t *)task->outputs[0] + (at.scans ? first : begin);
        function(at);
    }
}

void bt_cpu_scan(const cpu_task *task) {
    line_sizes sizes = type_lines(&task->op->inputs[0]);
    bt_parallel_for(task, sizes.outer * sizes.inner, sizes.length, walk_lines);
}
