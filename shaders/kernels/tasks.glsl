/* Runs the light ops: all but products, pools and copies. tasks.h describes a task.
 *
 * A task that is alone is in the kernel's parameters. Otherwise a table has, for each group, the
 * place of its first task, and the group runs that chain of tasks with a barrier between them. A
 * later task reads only what the same group wrote.
 */
#include "tasks.h"

CONSTANT(1, KINDS);
CONSTANT(2, SITES);  /* A bit for each that has a formula. */
CONSTANT(3, SLOTS);  /* The bindings that operands share, or 0 if each has that of its number. */
CONSTANT(4, CHAINS); /* 1 if any task of a table follows another. */
CONSTANT(5, SEVERAL);
CONSTANT(6, OPERAND_COUNT); /* One more than the highest that a formula has. */

#define BUFFERS(INPUT, OUTPUT) \
    OUTPUT(0, uint, words_0) \
    OUTPUT(1, uint, words_1) \
    OUTPUT(2, uint, words_2) \
    OUTPUT(3, uint, words_3) \
    OUTPUT(4, uint, words_4) \
    OUTPUT(5, uint, words_5) \
    OUTPUT(6, uint, words_6) \
    OUTPUT(7, uint, words_7)
#define SHARED(ARRAY) ARRAY(float, exchange, 2u * GROUP_SIZE)

RESOURCES(task_record, BUFFERS, SHARED)
COHERENT_VIEW(0, uint, words_0)
COHERENT_VIEW(1, uint, words_1)
COHERENT_VIEW(2, uint, words_2)
COHERENT_VIEW(3, uint, words_3)
COHERENT_VIEW(4, uint, words_4)
COHERENT_VIEW(5, uint, words_5)
COHERENT_VIEW(6, uint, words_6)
COHERENT_VIEW(7, uint, words_7)
CONSTANT_VIEW(7, uint, words_7)

/* It keeps a NaN, which max would drop. */
FUNCTION float larger(float a, float b) {
    return is_nan(b) || (b > a && !is_nan(a)) ? b : a;
}

#include "tasks/access.glsl"
#include "tasks/formulas.glsl"

#include "tasks/columns.glsl"
#include "tasks/elements.glsl"
#include "tasks/rates.glsl"
#include "tasks/rows.glsl"
#include "tasks/state.glsl"

FUNCTION void run_elements(task_record t, box b WITH_BUFFERS) {
    bool is_first = b.x == 0u && b.y == 0u && b.left < b.right;
    if (IS(TASK_FORMULA)) {
        run_formula(t, b AND_BUFFERS);
    } else if (IS(TASK_GATHER)) {
        run_gather(t, b AND_BUFFERS);
    } else if (IS(TASK_NORMALIZE | TASK_NORMALIZE_GRAD)) {
        run_normalize(t, b AND_BUFFERS);
    } else if (IS(STATE_TASKS)) {
        run_state(t, b AND_BUFFERS);
    } else if (IS(TASK_SCHEDULE) && is_first) {
        run_schedule(t AND_BUFFERS);
    } else if (IS(TASK_RATES) && is_first) {
        run_rates(t AND_BUFFERS);
    }
}

#include "tasks/reduce.glsl"

MAIN(task_record, BUFFERS, SHARED) {
    uint place = TABLED ? TABLE[GROUP] : 0u;
    task_record t = p;
    do {
        if (TABLED) {
            t = read_task(place AND_BUFFERS);
            place += TASK_WORDS;
        }
        box b = find_box(t, GROUP - t.first_group, TASK_THREAD);
        run_elements(t, b AND_BUFFERS);
        if ((KINDS & (COLUMN_TASKS | ROW_TASKS)) != 0u) {
            run_reductions(t, b AND_BUFFERS AND_SHARED);
        }
        if (CHAINS != 0u) {
            BUFFER_BARRIER();
        }
    } while (CHAINS != 0u && t.continues != 0u);
}
