/* Sorts lines, or finds the first few of each in order. An entry has a value's key in its upper
 * half and its place in the lower, so entries compare as a stable sort wants. */
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/os.h"

#define SIGN_BIT 0x80000000U

enum { KEY_SHIFT = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* Up to here, insertion moves fewer entries than a radix sort has counters. */
enum { SHORT_LIST = 64 };

/* A word that sorts as a signed integer does. Both zeros are equal, and so are all NaNs. */
static inline uint32_t float_key(uint32_t word) {
    const uint32_t infinity = 0x7F800000;
    if ((word & ~SIGN_BIT) > infinity) {
        return INT32_MAX;
    }
    return word >= SIGN_BIT ? SIGN_BIT - word : word;
}

static void insertion_sort(uint64_t *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        uint64_t entry = entries[i];
        int64_t hole = i;
        for (; hole > 0 && entries[hole - 1] > entry; hole--) {
            entries[hole] = entries[hole - 1];
        }
        entries[hole] = entry;
    }
}

static void sort_by_digit(const uint64_t *from, int64_t count, int shift, uint64_t *to) {
    uint32_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        starts[(from[i] >> shift) % DIGITS + 1]++;
    }
    for (int digit = 1; digit < DIGITS; digit++) {
        starts[digit] += starts[digit - 1];
    }
    for (int64_t i = 0; i < count; i++) {
        to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
    }
}

/* Entries with equal keys must be in order already. */
static void sort_entries(uint64_t *entries, int64_t count, uint64_t *spare) {
    if (count <= SHORT_LIST) {
        insertion_sort(entries, count);
        return;
    }
    for (int shift = KEY_SHIFT; shift < 2 * KEY_SHIFT; shift += 2 * DIGIT_BITS) {
        sort_by_digit(entries, count, shift, spare);
        sort_by_digit(spare, count, shift + DIGIT_BITS, entries);
    }
}

/* Entries are collected until there are twice as many as are wanted. The better half then stays,
 * and its last entry turns most later ones away. */
static int64_t capacity(const operation *op) {
    return min_of(type_lines(&op->inputs[0]).length, 2 * type_lines(&op->outputs[0]).length);
}

static void sort_line(const cpu_task *task, int64_t line, uint64_t *entries) {
    const operation *op = task->op;
    line_sizes sizes = type_lines(&op->inputs[0]);
    int64_t wanted = type_lines(&op->outputs[0]).length;
    int64_t room = capacity(op);
    int64_t column = line % sizes.inner;
    const uint32_t *x = (const uint32_t *)task->inputs[0] + (line - column) * sizes.length + column;
    bool holds_floats = op->inputs[0].dtype == BERTH_FLOAT32;
    uint32_t flip = op->attributes.sort.descending ? ~SIGN_BIT : SIGN_BIT;
    uint64_t bar = UINT64_MAX;
    int64_t count = 0;
    for (int64_t place = 0; place < sizes.length; place++) {
        uint32_t word = 0;
        memcpy(&word, x + place * sizes.inner, sizeof word);
        uint64_t key = (holds_floats ? float_key(word) : word) ^ flip;
        uint64_t entry = key << KEY_SHIFT | (uint64_t)place;
        if (entry < bar && count == room) {
            sort_entries(entries, count, entries + room);
            count = wanted;
            bar = entries[wanted - 1];
        }
        if (entry < bar) {
            entries[count++] = entry;
        }
    }
    sort_entries(entries, count, entries + room);
    uint32_t *places = (uint32_t *)task->outputs[0] + (line - column) * wanted + column;
    for (int64_t rank = 0; rank < wanted; rank++) {
        places[rank * sizes.inner] = (uint32_t)entries[rank];
    }
}

static int64_t line_count(const cpu_task *task) {
    line_sizes sizes = type_lines(&task->op->inputs[0]);
    return sizes.outer * sizes.inner;
}

/* Whole cache lines, so that threads share none. */
static int64_t part_entries(const operation *op) {
    return round_up(2 * capacity(op), CACHE_LINE_BYTES / sizeof(uint64_t));
}

int64_t bt_cpu_argsort_scratch(const cpu_task *task) {
    return scratch_places(task, line_count(task)) * part_entries(task->op) *
           (int64_t)sizeof(uint64_t);
}

static void sort_parts(const cpu_task *task, int64_t begin, int64_t end) {
    int64_t count = line_count(task);
    for (int64_t part = begin; part < end; part++) {
        interval lines = part_of(count, 1, scratch_places(task, count), part);
        for (int64_t line = lines.begin; line < lines.end; line++) {
            sort_line(task, line, (uint64_t *)task->scratch + part * part_entries(task->op));
        }
    }
}

void bt_cpu_argsort(const cpu_task *task) {
    int64_t parts = scratch_places(task, line_count(task));
    bt_parallel_for(task, parts, type_count(&task->op->inputs[0]) / parts * SLOW_ELEMENT_COST,
                    sort_parts);
}
