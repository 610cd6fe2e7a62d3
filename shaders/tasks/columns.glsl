/* The tasks that reduce each column of a band. Each thread down a column takes every so many rows,
 * and reads them once even where there are two results. */

/* The loads that a thread has in flight, since a short column's time is all waiting for memory. */
#define TERMS_AT_ONCE 4u

/* What one thread has found. Moments keep the spread of its terms about their own mean, by
 * Welford's method. That mean is relative to the first term, so that it loses no digits. */
STRUCT(column_share) {
    float first;
    float second;
    float weight;
    float origin;
    float centre;
};

/* `other` is dy, or the variance that goes with a band's mean. */
FUNCTION column_share add_term(task_record t, column_share s, uint row, float value, float other) {
    if (IS(TASK_MOMENTS)) {
        float weight = row + 1u == t.rows ? SETTING(MOMENTS_LAST_WEIGHT) : 1.0f;
        s.origin = s.weight == 0.0f ? value : s.origin;
        s.weight += weight;
        s.first += weight * value;
        float distance = value - s.origin - s.centre;
        float shift = distance * weight / s.weight;
        s.centre += shift;
        s.second += shift * distance * (s.weight - weight) + weight * other;
    } else if (IS(TASK_NORMALIZE_SUMS)) {
        s.first += (value - s.origin) * other;
        s.second += other;
    } else {
        s.first = IS(TASK_MAXIMUM) ? larger(s.first, value) : s.first + value;
    }
    return s;
}

FUNCTION column_share read_column(task_record t, box b, uint column WITH_BUFFERS) {
    column_share s = {IS(TASK_MAXIMUM) ? MINUS_INFINITY : 0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    if (column >= b.right) {
        return s;
    }
    s.origin = IS(TASK_NORMALIZE_SUMS) ? LOAD(NORMALIZE_MEAN, column) : 0.0f;
    divisor inner = DIVISOR(COLUMNS_INNER);
    uint start = column + quotient(column, inner) * (t.rows - 1u) * inner.value;
    if (HAS_FORMULA(SITE_TERM)) {
        SET_UP_FORMULA(SITE_TERM)
        FOR_EACH_ROW (row) {
            APPLY_FORMULA(SITE_TERM, start + row * inner.value, 0u)
            s = add_term(t, s, row, FLOAT_FROM_BITS(results.word[WORD_VALUE]), 0.0f);
        }
        return s;
    }
    for (uint row = b.top + b.y; row < b.bottom; row += TERMS_AT_ONCE * b.down) {
        float values[TERMS_AT_ONCE];
        float others[TERMS_AT_ONCE];
        UNROLL
        for (uint term = 0u; term < TERMS_AT_ONCE; term++) {
            uint i = start + min(row + term * b.down, b.bottom - 1u) * inner.value;
            values[term] = LOAD(SOURCE, i);
            others[term] = IS(TASK_NORMALIZE_SUMS) ? LOAD(NORMALIZE_DY, i) : 0.0f;
            if (IS(TASK_MOMENTS) && OPTION(MOMENTS_MERGE)) {
                others[term] = LOAD(MOMENTS_VARIANCES, i);
            }
        }
        UNROLL
        for (uint term = 0u; term < TERMS_AT_ONCE; term++) {
            if (row + term * b.down < b.bottom) {
                s = add_term(t, s, row + term * b.down, values[term], others[term]);
            }
        }
    }
    return s;
}

FUNCTION float band_weight(task_record t, box b) {
    float last = b.bottom == t.rows ? SETTING(MOMENTS_LAST_WEIGHT) : 1.0f;
    return TO_FLOAT(b.bottom - b.top - 1u) + last;
}

/* A thread's part of the second result, once the first is known. */
FUNCTION float second_column_share(task_record t, box b, column_share s, float first) {
    if (!IS(TASK_MOMENTS) || s.weight == 0.0f) {
        return s.second;
    }
    float distance = s.origin - first / band_weight(t, b) + s.centre;
    return s.second + s.weight * distance * distance;
}

FUNCTION void finish_column(task_record t, box b, uint column, float first,
                            float second WITH_BUFFERS) {
    uint i = INDEX(b.band, column);
    if (IS(TASK_MOMENTS)) {
        STORE(RESULT, i, first / band_weight(t, b));
        STORE(SECOND_RESULT, i, second / band_weight(t, b));
    } else if (IS(TASK_NORMALIZE_SUMS)) {
        float variance = LOAD(NORMALIZE_VARIANCE, column);
        STORE(RESULT, i, first / sqrt(variance + SETTING(NORMALIZE_EPSILON)));
        STORE(SECOND_RESULT, i, second);
    } else {
        float total = first * SETTING(SUM_SCALE);
        if (OPTION(SUM_HAS_BIAS)) {
            divisor period = DIVISOR(SUM_BIAS_LENGTH);
            total += LOAD(SUM_BIAS, column - quotient(column, period) * period.value);
        }
        SET_UP_FORMULA(SITE_RESULT)
        WRITE_RESULT(SITE_RESULT, i, BITS_OF_FLOAT(total))
    }
}
