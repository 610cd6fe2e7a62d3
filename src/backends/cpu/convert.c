/* Gathers rows and converts their elements, which is how a batch is read from a data set,
 * and sends the gradient back to the rows. */
#include <string.h>

#include "backends/cpu/kernels.h"
#include "base/os.h"

enum { ROWS_AHEAD = 8 };

static inline void convert_to_float(const void *table, berth_dtype dtype, int64_t first,
                                    int64_t count, float scale, float *restrict y) {
    if (dtype == BERTH_UINT8) {
        for (int64_t i = 0; i < count; i++) {
            y[i] = (float)((const uint8_t *)table)[first + i] * scale;
        }
    } else if (dtype == BERTH_INT32) {
        for (int64_t i = 0; i < count; i++) {
            y[i] = (float)((const int32_t *)table)[first + i] * scale;
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            y[i] = ((const float *)table)[first + i] * scale;
        }
    }
}

static void convert_to_int32(const void *table, berth_dtype dtype, int64_t first, int64_t count,
                             int32_t *restrict y) {
    for (int64_t i = 0; i < count; i++) {
        if (dtype == BERTH_UINT8) {
            y[i] = ((const uint8_t *)table)[first + i];
        } else if (dtype == BERTH_INT32) {
            y[i] = ((const int32_t *)table)[first + i];
        } else {
            y[i] = saturate_to_int32(((const float *)table)[first + i]);
        }
    }
}

/* Converts `count` elements from `first` in the table to `place` in the output. */
VECTORIZED(convert_run, (const cpu_task *task, int64_t first, int64_t place, int64_t count),
           (task, first, place, count)) {
    const operation *op = task->op;
    if (op->outputs[0].dtype == BERTH_FLOAT32) {
        convert_to_float(task->inputs[0], op->inputs[0].dtype, first, count,
                         op->attributes.convert.scale, (float *)task->outputs[0] + place);
    } else {
        convert_to_int32(task->inputs[0], op->inputs[0].dtype, first, count,
                         (int32_t *)task->outputs[0] + place);
    }
}

static void cast_range(const cpu_task *task, int64_t begin, int64_t end) {
    convert_run(task, begin, begin, end - begin);
}

/* Shuffled rows are each a wait for memory, unless their start is asked for early. */
static void fetch_row(const cpu_task *task, int64_t first, int64_t count) {
    enum { FETCHED_BYTES = 1024 };
    int64_t size = (int64_t)berth_dtype_size(task->op->inputs[0].dtype);
    for (int64_t byte = 0; byte < min_of(count * size, FETCHED_BYTES); byte += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)task->inputs[0] + first * size + byte);
    }
}

static int64_t row_width(const cpu_task *task) {
    const berth_shape *table = &task->op->inputs[0].shape;
    return bt_shape_product(table, 1, table->rank);
}

static void gather_block(const cpu_task *task, interval rows, interval columns) {
    const int32_t *indices = task->inputs[1];
    uint64_t limit = (uint64_t)task->op->inputs[0].shape.dims[0];
    int64_t width = row_width(task);
    int64_t count = length_of(columns);
    for (int64_t row = rows.begin, fetched = row + 1; row < rows.end; row++) {
        for (; fetched < min_of(row + ROWS_AHEAD, rows.end); fetched++) {
            if ((uint64_t)indices[fetched] < limit) {
                fetch_row(task, indices[fetched] * width + columns.begin, count);
            }
        }
        int64_t place = row * width + columns.begin;
        if ((uint64_t)indices[row] < limit) {
            convert_run(task, indices[row] * width + columns.begin, place, count);
        } else {
            memset((float *)task->outputs[0] + place, 0, (size_t)count * sizeof(float));
        }
    }
}

static void gather_rows(const cpu_task *task, int64_t begin, int64_t end) {
    gather_block(task, (interval){begin, end}, (interval){0, row_width(task)});
}

static void gather_columns(const cpu_task *task, int64_t begin, int64_t end) {
    enum { LINE_FLOATS = 16 };
    interval rows = {0, type_count(&task->op->inputs[1])};
    for (int64_t part = begin; part < end; part++) {
        gather_block(task, rows, part_of(row_width(task), LINE_FLOATS, task->cpu->threads, part));
    }
}

/* A dense layer shares a small batch of long rows out by columns. If the batch is gathered in the
 * same way, none of it has to cross from one core's cache to another's. */
void bt_cpu_gather(const cpu_task *task) {
    enum { LONG_PART = 256 };
    int64_t count = type_count(&task->op->outputs[0]);
    int64_t threads = task->cpu->threads;
    if (task->inputs[1] == NULL) {
        bt_parallel_for(task, count, 1, cast_range);
        return;
    }
    int64_t rows = type_count(&task->op->inputs[1]);
    if (count / rows / threads >= max_of(rows, LONG_PART)) {
        bt_parallel_for(task, threads, count / threads, gather_columns);
    } else {
        bt_parallel_for(task, rows, count / rows, gather_rows);
    }
}

/* Scratch memory has a chain for each row of the table, of the places of the indices that name it.
 * A link is one more than a place, and 0 ends a chain. */
int64_t bt_cpu_gather_grad_scratch(const cpu_task *task) {
    const operation *op = task->op;
    return (op->attributes.gather_grad.rows + type_count(&op->inputs[1])) *
           (int64_t)sizeof(int64_t);
}

/* One id, such as that of padding, may fill most of a batch. So the sums are in double. */
static inline void sum_chain(const cpu_task *task, int64_t link, const int64_t *later,
                             int64_t width, float *row) {
    enum { COLUMNS_AT_ONCE = 256 };
    double scale = task->op->attributes.gather_grad.scale;
    for (int64_t first = 0; first < width; first += COLUMNS_AT_ONCE) {
        int64_t columns = min_of(COLUMNS_AT_ONCE, width - first);
        double sums[COLUMNS_AT_ONCE];
        memset(sums, 0, (size_t)columns * sizeof *sums);
        for (int64_t next = link; next != 0; next = later[next - 1]) {
            const float *dy = (const float *)task->inputs[0] + (next - 1) * width + first;
            for (int64_t c = 0; c < columns; c++) {
                sums[c] += dy[c];
            }
        }
        for (int64_t c = 0; c < columns; c++) {
            row[first + c] = (float)(sums[c] * scale);
        }
    }
}

/* Each thread has its own rows of the table, and sums each in the order of the indices. */
VECTORIZED_RANGE(scatter_rows) {
    const int32_t *indices = task->inputs[1];
    float *dtable = task->outputs[0];
    int64_t count = type_count(&task->op->inputs[1]);
    int64_t width = type_count(&task->op->inputs[0]) / count;
    int64_t *chains = task->scratch;
    int64_t *later = chains + task->op->attributes.gather_grad.rows;
    memset(dtable + begin * width, 0, (size_t)((end - begin) * width) * sizeof(float));
    memset(chains + begin, 0, (size_t)(end - begin) * sizeof *chains);
    for (int64_t i = count; i-- > 0;) {
        if (indices[i] >= begin && indices[i] < end) {
            later[i] = chains[indices[i]];
            chains[indices[i]] = i + 1;
        }
    }
    for (int64_t row = begin; row < end; row++) {
        if (chains[row] != 0) {
            sum_chain(task, chains[row], later, width, dtable + row * width);
        }
    }
}

void bt_cpu_gather_grad(const cpu_task *task) {
    int64_t rows = task->op->attributes.gather_grad.rows;
    int64_t elements = type_count(&task->op->inputs[0]) + type_count(&task->op->outputs[0]);
    bt_parallel_for(task, rows, elements / rows, scatter_rows);
}
