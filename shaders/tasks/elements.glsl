/* The tasks that select or normalize each element by itself. */

/* Bytes are read as words, because 8-bit storage is an optional feature. */
FUNCTION uint table_element(task_record t, uint i WITH_BUFFERS) {
    bool bytes = OPTION(GATHER_FROM_BYTES);
    uint word = LOAD_WORD(SOURCE, bytes ? i / 4u : i);
    return bytes ? (word >> (i % 4u * 8u)) & 0xFFu : word;
}

/* Converts elements, taking either all of a tensor or the listed rows. A row that is in no window
 * of the table reads as zeros. */
FUNCTION void run_gather(task_record t, box b WITH_BUFFERS) {
    SET_UP_FORMULA(SITE_GATHER)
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
                bits = BITS_OF_FLOAT(present ? value * SETTING(GATHER_SCALE) : 0.0f);
            } else if (from_floats) {
                bits = TO_UINT(to_integer(value));
            }
            WRITE_RESULT(SITE_GATHER, INDEX(row, column), bits)
        }
    }
}

/* Applies batch normalization, or gives its input gradient with fixed or with batch statistics. */
FUNCTION void run_normalize(task_record t, box b WITH_BUFFERS) {
    bool by_batch = IS(TASK_NORMALIZE_GRAD) && OPTION(NORMALIZE_BY_BATCH);
    SET_UP_FORMULA(SITE_NORMALIZE)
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
            WRITE_RESULT(SITE_NORMALIZE, i, BITS_OF_FLOAT(value))
        }
    }
}
