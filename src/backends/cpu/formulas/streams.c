/* Runs a routine on a range of elements: finds its streams, and makes those that are not in memory
 * as they are. */
#include <string.h>

#include "backends/cpu/kernels.h"
#include "backends/cpu/vector/set.h"
#include "core/formula/builder.h"

/* Enough to repay a call, and so few that every stream's part stays in the nearest cache. */
enum { STAGED_ELEMENTS = 512 };

/* Room for random bits too, which are drawn in whole blocks from a multiple of 4. */
typedef union {
    _Alignas(64) float values[STAGED_ELEMENTS];
    uint32_t bits[STAGED_ELEMENTS + 2 * DRAWN_AT_ONCE];
} staging;

VECTORIZED(repeat_word, (const float *from, float *restrict to, int64_t count), (from, to, count)) {
    uint32_t word = 0;
    memcpy(&word, from, sizeof word);
    for (int64_t i = 0; i < count; i++) {
        memcpy(&to[i], &word, sizeof word);
    }
}

/* Along its innermost run an input is contiguous; and inside that, each element is repeated. */
static const float *gather(const broadcast *layout, const float *input, int64_t first,
                           int64_t count, float *buffer) {
    bool repeats = layout->runs[0].step > 1;
    int64_t period = repeats ? layout->runs[0].step : layout->runs[0].size;
    int64_t length = period - first % period;
    if (!repeats && length >= count) {
        return input + broadcast_index(layout, first);
    }
    for (int64_t done = 0; done < count; done += length, length = period) {
        const float *from = input + broadcast_index(layout, first + done);
        length = min_of(length, count - done);
        if (repeats) {
            repeat_word(from, buffer + done, length);
        } else {
            memcpy(buffer + done, from, (size_t)length * sizeof *from);
        }
    }
    return buffer;
}

VECTORIZED(bits_to_mask, (uint32_t * bits, int64_t count, uint32_t threshold),
           (bits, count, threshold)) {
    const uint32_t one = bt_value_word(1, VALUE_FLOAT);
    for (int64_t i = 0; i < count; i++) {
        bits[i] = bits[i] >= threshold ? one : 0;
    }
}

static const float *draw_mask(const cpu_formula *self, const vector_set *vectors, int64_t first,
                              int64_t count, staging *buffer) {
    const formula_draw *draw = &self->code->draw;
    const int32_t *samples_before = self->operands[draw->samples_before];
    first += draw->settings.place.first + draw->settings.place.per_sample * samples_before[0];
    int64_t skipped = first % 4;
    vectors->draw_bits(draw->settings.seed, self->operands[draw->counter], first - skipped,
                       skipped + count, buffer->bits);
    bits_to_mask(buffer->bits, skipped + count, draw->settings.threshold);
    return buffer->values + skipped;
}

/* `areas` has the streams that the caller holds, and gets the others. */
static void find_streams(const cpu_task *task, float **areas, int64_t first, int64_t count,
                         staging *buffers) {
    const cpu_formula *self = task->formula;
    for (int i = 0; i < self->code->stream_count; i++) {
        const routine_stream *next = &self->code->streams[i];
        float *whole = next->stream < STREAM_OF_ANCHOR ? self->operands[next->stream] : NULL;
        if (next->is_gathered && whole != NULL && buffers != NULL) {
            areas[next->stream] =
                (float *)gather(&next->layout, whole, first, count, (buffers++)->values);
        } else if (next->stream == STREAM_OF_DRAWS && buffers != NULL) {
            areas[next->stream] =
                (float *)draw_mask(self, task->cpu->vectors, first, count, buffers++);
        } else if (whole != NULL) {
            areas[next->stream] = whole + first;
        }
    }
}

static void run_staged(const cpu_task *task, float **areas, float *values, int64_t first,
                       int64_t count) {
    staging buffers[MAX_INPUTS + 1];
    for (int64_t done = 0; done < count; done += STAGED_ELEMENTS) {
        int64_t length = min_of(STAGED_ELEMENTS, count - done);
        areas[STREAM_OF_ANCHOR] = areas[STREAM_TO_REDUCE] = values == NULL ? NULL : values + done;
        find_streams(task, areas, first + done, length, buffers);
        task->cpu->vectors->interpret(task->formula, areas, length);
    }
}

void bt_run_formula(const cpu_task *task, float *values, int64_t first, int64_t count) {
    const routine *code = task->formula->code;
    float *areas[AREA_COUNT];
    if (code->switch_input >= 0 &&
        ((const float *)task->formula->operands[code->switch_input])[code->switch_index] == 0) {
        return;
    }
    if (code->needs_staging) {
        run_staged(task, areas, values, first, count);
        return;
    }
    areas[STREAM_OF_ANCHOR] = areas[STREAM_TO_REDUCE] = values;
    find_streams(task, areas, first, count, NULL);
    task->cpu->vectors->interpret(task->formula, areas, count);
}

static void run_range(const cpu_task *task, int64_t begin, int64_t end) {
    bt_run_formula(task, NULL, begin, end - begin);
}

void bt_cpu_formula(const cpu_task *task) {
    bt_parallel_for(task, task->formula->code->count, formula_cost(task), run_range);
}
