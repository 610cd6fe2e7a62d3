/* Cuts loops into items for a team. */
#include "backends/cpu/parallel.h"

#include <string.h>

#include "base/os.h"

/* One thread streams this many floats in a few microseconds, which is what it costs to bring half
 * of them from another core's cache. */
enum { MIN_SHARED_ELEMENTS = 16384 };

/* Enough for the others to even out a thread that is late. */
enum { MAX_ITEMS_A_THREAD = 8 };

typedef struct {
    const cpu_task *task;
    range_function body;
    int64_t count;
    int64_t parts;
    int64_t width; /* The elements of the result that an item makes, if it has an epilogue. */
} loop;

static void run_part(const void *job, int64_t part, const team_member *member) {
    (void)member;
    const loop *self = job;
    /* Single elements are shared out by whole cache lines. */
    enum { MANY_ITEMS = 1024, LINE_ELEMENTS = CACHE_LINE_BYTES / sizeof(float) };
    int64_t grain = self->count > MANY_ITEMS * self->parts ? LINE_ELEMENTS : 1;
    interval items = part_of(self->count, grain, self->parts, part);
    if (self->width == 0) {
        self->body(self->task, items.begin, items.end);
        return;
    }
    int64_t stride = divide_up(EPILOGUE_ELEMENTS, self->width);
    for (int64_t begin = items.begin; begin < items.end; begin += stride) {
        int64_t end = min_of(begin + stride, items.end);
        int64_t first = begin * self->width;
        self->body(self->task, begin, end);
        bt_run_epilogue(self->task, (float *)self->task->outputs[0] + first, first,
                        (end - begin) * self->width);
    }
}

static void run_loop(loop self, int64_t item_cost) {
    int threads = self.task->cpu->threads;
    double shares = (double)self.count * (double)item_cost / MIN_SHARED_ELEMENTS;
    if (threads == 1 || shares < 1) {
        self.parts = 1;
    } else if (2 * shares < threads) {
        self.parts = (int64_t)(2 * shares);
    } else {
        self.parts = threads * clamp_to((int64_t)(shares / threads), 1, MAX_ITEMS_A_THREAD);
    }
    self.parts = min_of(self.parts, self.count);
    bt_team_run(self.task->cpu->team, self.parts, run_part, &self);
}

void bt_parallel_for(const cpu_task *task, int64_t count, int64_t item_cost, range_function body) {
    run_loop((loop){task, body, count}, item_cost);
}

void bt_parallel_produce(const cpu_task *task, int64_t count, int64_t item_cost,
                         range_function body) {
    int64_t width = task->formula != NULL ? type_count(&task->op->outputs[0]) / count : 0;
    run_loop((loop){task, body, count, .width = width}, item_cost + width * formula_cost(task));
}

typedef struct {
    float *parts;
    int64_t count;
} part_list;

/* Adds `length` elements of each later part to `sum`. Many parts are added in double, since their
 * number then grows with the data. */
static inline void add_later_parts(const part_list *list, int64_t size, int64_t first,
                                   int64_t length, float *sum) {
    enum { FEW_PARTS = 16 };
    const float *term = list->parts + size + first;
    if (list->count <= FEW_PARTS) {
        for (int64_t part = 1; part < list->count; part++, term += size) {
            for (int64_t i = 0; i < length; i++) {
                sum[i] += term[i];
            }
        }
        return;
    }
    double rest[EPILOGUE_ELEMENTS];
    memset(rest, 0, (size_t)length * sizeof *rest);
    for (int64_t part = 1; part < list->count; part++, term += size) {
        for (int64_t i = 0; i < length; i++) {
            rest[i] += term[i];
        }
    }
    for (int64_t i = 0; i < length; i++) {
        sum[i] = (float)(sum[i] + rest[i]);
    }
}

VECTORIZED_RANGE(join_range) {
    const part_list *list = task->state;
    int64_t size = type_count(&task->op->outputs[0]);
    for (; begin < end; begin += EPILOGUE_ELEMENTS) {
        int64_t length = min_of(EPILOGUE_ELEMENTS, end - begin);
        float *sum = list->parts + begin;
        if (task->outputs[0] != NULL) {
            sum = memcpy((float *)task->outputs[0] + begin, sum, (size_t)length * sizeof(float));
        }
        add_later_parts(list, size, begin, length, sum);
        bt_run_epilogue(task, sum, begin, length);
    }
}

void bt_join_parts(const cpu_task *task, float *parts, int64_t count) {
    part_list list = {.count = count};
    list.parts = parts;
    cpu_task pass = *task;
    pass.state = &list;
    bt_parallel_for(&pass, type_count(&task->op->outputs[0]), count + 2 * formula_cost(task),
                    join_range);
}
