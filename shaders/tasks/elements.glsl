/* The tasks that compute, select or normalize each element by itself. */
#include "arithmetic.glsl"

#define PLAIN_TASKS (TASK_FILL | TASK_FUNCTION | TASK_BINARY | TASK_EXPAND)

/* The last float below 2^31. */
#define LARGEST_INT 2147483520.0f

FUNCTION uint operand_index(uint reach, uint row, uint column, uint i) {
    if (reach == REACH_ELEMENT) {
        return i;
    }
    return reach == REACH_ROW ? row : (reach == REACH_COLUMN ? column : 0u);
}

FUNCTION float plain_value(task_record t, uint row, uint column WITH_BUFFERS) {
    if (IS(TASK_FILL)) {
        return SETTING(FILL_WITH);
    }
    if (IS(TASK_BINARY)) {
        uint i = INDEX(row, column);
        uint left = operand_index(t.settings[BINARY_LEFT_REACH], row, column, i);
        uint right = operand_index(t.settings[BINARY_RIGHT_REACH], row, column, i);
        return calculate(t.settings[BINARY_CHOICE], LOAD(SOURCE, left), LOAD(BINARY_RIGHT, right));
    }
    if (IS(TASK_EXPAND)) {
        divisor inner = DIVISOR(EXPAND_INNER);
        return SETTING(EXPAND_SCALE) *
               LOAD(SOURCE, (row - quotient(column, inner)) * inner.value + column);
    }
    return LOAD(SOURCE, INDEX(row, column));
}

FUNCTION void run_plain(task_record t, box b WITH_BUFFERS) {
    FOR_EACH_ROW (row) {
        FOR_EACH_COLUMN (column) {
            STORE_RESULT(INDEX(row, column), plain_value(t, row, column AND_BUFFERS));
        }
    }
}

/* Bytes are read as words, because 8-bit storage is an optional feature. */
FUNCTION uint table_element(task_record t, uint i WITH_BUFFERS) {
    bool bytes = OPTION(GATHER_FROM_BYTES);
    uint word = LOAD_WORD(SOURCE, bytes ? i / 4u : i);
    return bytes ? (word >> (i % 4u * 8u)) & 0xFFu : word;
}

/* Converts elements, taking either all of a tensor or the listed rows. A row that is in no window
 * of the table reads as zeros. */
FUNCTION void run_gather(task_record t, box b WITH_BUFFERS) {
    FOR_EACH_ROW (row) {
        bool indexed = OPTION(GATHER_IS_INDEXED);
        uint listed = indexed ? LOAD_WORD(GATHER_INDICES, row) : row;
        uint source_row = listed - t.settings[GATHER_FIRST_ROW];
        bool present = !indexed || source_row < t.settings[GATHER_WINDOW_ROWS];
        if (!present && listed < t.settings[GATHER_TABLE_ROWS]) {
            continue;
        }
        FOR_EACH_COLUMN (column) {
            uint i = t.settings[GATHER_SKEW] + INDEX(source_row, column);
            uint bits = present ? table_element(t, i AND_BUFFERS) : 0u;
            bool from_floats = OPTION(GATHER_FROM_FLOATS);
            float value = from_floats ? FLOAT_FROM_BITS(bits) : TO_FLOAT(TO_INT(bits));
            if (OPTION(GATHER_TO_FLOATS)) {
                STORE_RESULT(INDEX(row, column), present ? value * SETTING(GATHER_SCALE) : 0.0f);
            } else {
                int whole = is_nan(value) ? 0 : TO_INT(clamp(value, -LARGEST_INT, LARGEST_INT));
                STORE_WORD(RESULT, INDEX(row, column), from_floats ? TO_UINT(whole) : bits);
            }
        }
    }
}

/* Applies batch normalization, or gives its input gradient with fixed or with batch statistics. */
FUNCTION void run_normalize(task_record t, box b WITH_BUFFERS) {
    bool by_batch = IS(TASK_NORMALIZE_GRAD) && OPTION(NORMALIZE_BY_BATCH);
    FOR_EACH_COLUMN (column) {
        float mean = LOAD(NORMALIZE_MEAN, column);
        float variance = LOAD(NORMALIZE_VARIANCE, column);
        float gamma = LOAD(NORMALIZE_GAMMA, column);
        float beta = IS(TASK_NORMALIZE) ? LOAD(NORMALIZE_BETA, column) : 0.0f;
        float dgamma = by_batch ? LOAD(NORMALIZE_DGAMMA, column) : 0.0f;
        float dbeta = by_batch ? LOAD(NORMALIZE_DBETA, column) : 0.0f;
        float inverse_deviation = 1.0f / sqrt(variance + SETTING(NORMALIZE_EPSILON));
        FOR_EACH_ROW (row) {
            uint i = INDEX(row, column);
            float normalized = (LOAD(SOURCE, i) - mean) * inverse_deviation;
            float value = normalized * gamma + beta;
            if (IS(TASK_NORMALIZE_GRAD)) {
                float through_batch =
                    by_batch ? (dbeta + normalized * dgamma) * SETTING(NORMALIZE_PER_ROW) : 0.0f;
                value = (LOAD(NORMALIZE_DY, i) - through_batch) * gamma * inverse_deviation;
            }
            STORE_RESULT(i, value);
        }
    }
}
