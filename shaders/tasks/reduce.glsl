/* Combines the shares of the threads that have one column or one row.
 *
 * Threads swap values with partners ever further away, so all end with the total, and a sum has the
 * same order with subgroups of any width as without them. Every barrier here is outside the tests
 * of a task's kind, since PoCL copies all the code that follows a barrier in a branch.
 */
#ifdef USES_SUBGROUPS
#define TASK_THREAD SUBGROUP_THREAD
#define NEAR_THREADS SUBGROUP_WIDTH
#define NEAR_VALUE(value, gap) SUBGROUP_SWAP(value, gap)
#else
#define TASK_THREAD THREAD
#define NEAR_THREADS 1u
#define NEAR_VALUE(value, gap) (value)
#endif

FUNCTION float combine(bool takes_larger, float a, float b) {
    return takes_larger ? larger(a, b) : a + b;
}

/* The partners are at each power of two from `gap` up to but not including `end`. The two halves
 * of `exchange` take turns, so that one barrier a swap is enough. */
SHARED_FUNCTION float combine_threads(float value, bool takes_larger, uint gap,
                                      uint end WITH_SHARED) {
    for (; gap < min(end, TO_UINT(NEAR_THREADS)); gap *= 2u) {
        value = combine(takes_larger, value, NEAR_VALUE(value, gap));
    }
    for (uint own = TASK_THREAD; gap < end; gap *= 2u, own ^= GROUP_SIZE) {
        exchange[own] = value;
        BARRIER();
        value = combine(takes_larger, value, exchange[own ^ gap]);
    }
    BARRIER();
    return value;
}

/* A line is a row or a column. The group takes as many at a time as it has threads for. */
SHARED_FUNCTION void run_reductions(task_record t, box b WITH_BUFFERS WITH_SHARED) {
    bool by_rows = IS(ROW_TASKS);
    uint first_line = by_rows ? b.top : b.left;
    uint end_line = by_rows ? b.bottom : (IS(COLUMN_TASKS) ? b.right : b.left);
    uint nearest = by_rows ? 1u : b.across;
    uint furthest = by_rows ? b.across : TO_UINT(GROUP_SIZE);
    for (; first_line < end_line; first_line += by_rows ? b.down : b.across) {
        uint line = first_line + (by_rows ? b.y : b.x);
        column_share column = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
        row_label label = {0u, 0.0f};
        float first;
        if (by_rows) {
            label = read_label(t, b, line AND_BUFFERS);
            first = peak_share(t, b, line AND_BUFFERS);
        } else {
            column = read_column(t, b, line AND_BUFFERS);
            first = column.first;
        }
        first = combine_threads(first, IS(ROW_TASKS | TASK_MAXIMUM), nearest,
                                IS(PEAKLESS_TASKS) ? 0u : furthest AND_SHARED);
        float second = by_rows ? second_row_share(t, b, line, label, first AND_BUFFERS)
                               : second_column_share(t, b, column, first);
        second = combine_threads(second, IS(PLACE_TASKS), nearest,
                                 IS(TASK_SUM | TASK_MAXIMUM) ? 0u : furthest AND_SHARED);
        if (line < end_line && by_rows) {
            finish_row(t, b, line, label, first, second AND_BUFFERS);
        } else if (line < end_line && b.y == 0u) {
            finish_column(t, b, line, first, second AND_BUFFERS);
        }
    }
}
