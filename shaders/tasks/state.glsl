/* The tasks that advance counters, draw from them, or add into variables. */
#include "random.glsl"

#define STATE_TASKS (TASK_DROPOUT | TASK_BATCH_INDICES | TASK_ADVANCE | TASK_ACCUMULATE)

/* One block of random bits decides 4 elements. */
FUNCTION void drop_block(task_record t, uint block WITH_BUFFERS) {
    uint samples = LOAD_WORD(DROPOUT_SAMPLES_BEFORE, 0u);
    uint per_sample = t.settings[DROPOUT_PER_SAMPLE];
    uint place = t.settings[DROPOUT_FIRST_BLOCK] + blocks_before(samples, per_sample) + block;
    random_block bits = philox(place, 0u, LOAD_WORD(COUNTER, 0u), LOAD_WORD(COUNTER, 1u),
                               t.settings[SEED_LOW], t.settings[SEED_HIGH]);
    UNROLL
    for (uint word = 0u; word < 4u; word++) {
        uint i = block * 4u + word - words_before(samples, per_sample);
        if (i < t.settings[DROPOUT_COUNT]) {
            float kept = LOAD(SOURCE, i) * SETTING(DROPOUT_SCALE);
            STORE(RESULT, i, bits.word[word] < t.settings[DROPOUT_THRESHOLD] ? 0.0f : kept);
        }
    }
}

/* One row of the next batch, in this lap's order. */
FUNCTION uint batch_row(task_record t, uint i WITH_BUFFERS) {
    uint row = (LOAD_WORD(COUNTER, 0u) + i) % t.settings[BATCH_SET_ROWS];
    if (t.settings[BATCH_HALF_BITS] == 0u) {
        return row;
    }
    random_block keys =
        philox(LOAD_WORD(COUNTER, 1u), 0u, 0u, 0u, t.settings[SEED_LOW], t.settings[SEED_HIGH]);
    return shuffled_row(keys, t.settings[BATCH_HALF_BITS], t.settings[BATCH_SET_ROWS], row);
}

/* A counter is a count and its laps. */
FUNCTION void advance(task_record t WITH_BUFFERS) {
    uint count = LOAD_WORD(RESULT, 0u) + t.settings[ADVANCE_AMOUNT];
    uint laps = LOAD_WORD(RESULT, 1u);
    bool lapped = count >= t.settings[ADVANCE_PERIOD];
    STORE_WORD(RESULT, 0u, lapped ? 0u : count);
    STORE_WORD(RESULT, 1u, lapped ? laps + 1u : laps);
}

/* A compiler may rearrange float sums, and by algebra a remainder is 0. It cannot see through
 * this. */
FUNCTION float as_rounded(task_record t, float value) {
    return FLOAT_FROM_BITS(BITS_OF_FLOAT(value) ^ t.settings[TOTAL_ZERO]);
}

FUNCTION void accumulate(task_record t, uint i WITH_BUFFERS) {
    float before = LOAD(RESULT, i);
    float due = as_rounded(t, LOAD(TOTAL_REMAINDER, i) + LOAD(SOURCE, i));
    float total = as_rounded(t, before + due);
    float added = as_rounded(t, total - before);
    STORE(RESULT, i, total);
    STORE(TOTAL_REMAINDER, i, is_finite(total) ? due - added : 0.0f);
}

FUNCTION void run_state(task_record t, box b WITH_BUFFERS) {
    FOR_EACH_ROW (row) {
        FOR_EACH_COLUMN (column) {
            uint i = INDEX(row, column);
            if (IS(TASK_DROPOUT)) {
                drop_block(t, i AND_BUFFERS);
            } else if (IS(TASK_BATCH_INDICES)) {
                STORE_WORD(RESULT, i, batch_row(t, i AND_BUFFERS));
            } else if (IS(TASK_ADVANCE)) {
                advance(t AND_BUFFERS);
            } else if (IS(TASK_ACCUMULATE)) {
                accumulate(t, i AND_BUFFERS);
            }
        }
    }
}
