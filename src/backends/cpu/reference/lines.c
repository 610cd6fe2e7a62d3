/* Reference: the ops that work along the middle axis of outer x length x inner. */
#include <math.h>

#include "backends/cpu/reference/reference.h"
#include "base/numbers.h"

/* One of an operand's lines. */
typedef struct {
    void *values;
    bool holds_floats;
    int64_t length;
    int64_t first;
    int64_t step;
} line;

/* Lines are numbered as the result's are. An operand of size 1 outside or inside is broadcast. */
static line find_line(const cpu_task *task, const tensor_type *type, void *values, int64_t number) {
    int64_t inner = type_lines(&task->op->outputs[0]).inner;
    line_sizes own = type_lines(type);
    int64_t first = number / inner % own.outer * own.length * own.inner + number % own.inner;
    return (line){values, type->dtype == BERTH_FLOAT32, own.length, first, own.inner};
}

static line input_line(const cpu_task *task, int input, int64_t number) {
    return find_line(task, &task->op->inputs[input], task->inputs[input], number);
}

static line output_line(const cpu_task *task, int64_t number) {
    return find_line(task, &task->op->outputs[0], task->outputs[0], number);
}

static int64_t line_count(const cpu_task *task) {
    line_sizes result = type_lines(&task->op->outputs[0]);
    return result.outer * result.inner;
}

static double get(line from, int64_t place) {
    int64_t i = from.first + place * from.step;
    return from.holds_floats ? (double)((float *)from.values)[i] : ((int32_t *)from.values)[i];
}

static void set(line to, int64_t place, double value) {
    int64_t i = to.first + place * to.step;
    if (to.holds_floats) {
        ((float *)to.values)[i] = (float)value;
    } else {
        ((int32_t *)to.values)[i] = (int32_t)value;
    }
}

/* Integers wrap. */
static double combine(combiner function, bool floats, double a, double b) {
    if (function == COMBINE_MAX) {
        return fmax(a, b);
    }
    if (floats) {
        return function == COMBINE_SUM ? a + b : a * b;
    }
    return (int32_t)(function == COMBINE_SUM ? (int64_t)a + (int64_t)b : (int64_t)a * (int64_t)b);
}

static double identity(combiner function) {
    return function == COMBINE_MAX ? INT32_MIN : function == COMBINE_PRODUCT;
}

void bt_reference_fold(const cpu_task *task) {
    combiner function = task->op->attributes.scan.function;
    for (int64_t n = 0; n < line_count(task); n++) {
        line x = input_line(task, 0, n);
        double total = identity(function);
        for (int64_t i = 0; i < x.length; i++) {
            total = combine(function, x.holds_floats, total, get(x, i));
        }
        set(output_line(task, n), 0, total);
    }
}

void bt_reference_scan(const cpu_task *task) {
    const scan_attributes *scan = &task->op->attributes.scan;
    for (int64_t n = 0; n < line_count(task); n++) {
        line x = input_line(task, 0, n);
        line y = output_line(task, n);
        double total = identity(scan->function);
        for (int64_t i = 0; i < x.length; i++) {
            int64_t place = scan->reverse ? x.length - 1 - i : i;
            double next = combine(scan->function, x.holds_floats, total, get(x, place));
            set(y, place, scan->exclusive ? total : next);
            total = next;
        }
    }
}

/* A heap of places in `x`, with the one that sorts last on top. */
typedef struct {
    line x;
    line places;
    bool descending;
} heap;

static bool sorts_before(const heap *self, double a, double b) {
    double left = get(self->x, (int64_t)(self->descending ? b : a));
    double right = get(self->x, (int64_t)(self->descending ? a : b));
    bool tie = left == right || (isnan(left) && isnan(right));
    return tie ? a < b : left < right || isnan(right);
}

/* Puts a place into the slot `hole` of the first `size`, or as far below as it belongs. */
static void sift_down(const heap *self, int64_t size, int64_t hole, double place) {
    for (int64_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
        child += child + 1 < size &&
                 sorts_before(self, get(self->places, child), get(self->places, child + 1));
        if (!sorts_before(self, place, get(self->places, child))) {
            break;
        }
        set(self->places, hole, get(self->places, child));
    }
    set(self->places, hole, place);
}

/* Heapsort, which needs no memory but the result's. */
void bt_reference_argsort(const cpu_task *task) {
    for (int64_t n = 0; n < line_count(task); n++) {
        heap best = {input_line(task, 0, n), output_line(task, n),
                     task->op->attributes.sort.descending};
        int64_t kept = best.places.length;
        for (int64_t i = kept; i-- > 0;) {
            sift_down(&best, kept, i, (double)i);
        }
        for (int64_t i = kept; i < best.x.length; i++) {
            if (sorts_before(&best, (double)i, get(best.places, 0))) {
                sift_down(&best, kept, 0, (double)i);
            }
        }
        for (int64_t size = kept; size-- > 1;) {
            double last = get(best.places, 0);
            sift_down(&best, size, 0, get(best.places, size));
            set(best.places, size, last);
        }
    }
}

static int64_t indexed_cell(line indices, int64_t place, int64_t cells) {
    int64_t index = (int64_t)get(indices, place);
    return index < 0 ? index + cells : index;
}

void bt_reference_take(const cpu_task *task) {
    for (int64_t n = 0; n < line_count(task); n++) {
        line x = input_line(task, 0, n);
        line indices = input_line(task, 1, n);
        line y = output_line(task, n);
        for (int64_t i = 0; i < y.length; i++) {
            int64_t cell = indexed_cell(indices, i, x.length);
            set(y, i, cell >= 0 && cell < x.length ? get(x, cell) : 0);
        }
    }
}

/* As many cells as there is room to sum in double. */
enum { CELLS_AT_ONCE = 2048 };

static void scatter_cells(const cpu_task *task, int64_t n, int64_t first, int64_t count) {
    line updates = input_line(task, SCATTER_UPDATES, n);
    line indices = input_line(task, SCATTER_INDICES, n);
    line y = output_line(task, n);
    double cells[CELLS_AT_ONCE] = {0};
    for (int64_t i = 0; task->op->input_count > SCATTER_BASE && i < count; i++) {
        cells[i] = get(input_line(task, SCATTER_BASE, n), first + i);
    }
    for (int64_t i = 0; i < updates.length; i++) {
        int64_t cell = indexed_cell(indices, i, y.length) - first;
        if (cell >= 0 && cell < count) {
            cells[cell] = task->op->attributes.scatter.replaces
                              ? get(updates, i)
                              : combine(COMBINE_SUM, y.holds_floats, cells[cell], get(updates, i));
        }
    }
    for (int64_t i = 0; i < count; i++) {
        set(y, first + i, cells[i]);
    }
}

void bt_reference_scatter(const cpu_task *task) {
    int64_t length = type_lines(&task->op->outputs[0]).length;
    for (int64_t n = 0; n < line_count(task); n++) {
        for (int64_t first = 0; first < length; first += CELLS_AT_ONCE) {
            scatter_cells(task, n, first, min_of(CELLS_AT_ONCE, length - first));
        }
    }
}
