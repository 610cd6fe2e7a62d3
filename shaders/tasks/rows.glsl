/* Softmax, cross-entropy, their gradients, and accuracy: the tasks that reduce each row. The
 * threads along a row first find its peak, and then a sum or the peak's place. */

#define PEAKLESS_TASKS (TASK_SOFTMAX_GRAD | TASK_LABEL_IN_TOP)
#define PLACE_TASKS (TASK_ARGMAX | TASK_LABEL_MATCH)
#define MATCH_TASKS (TASK_LABEL_MATCH | TASK_LABEL_IN_TOP)
#define LABEL_TASKS (MATCH_TASKS | TASK_CROSS_ENTROPY | TASK_CROSS_ENTROPY_GRAD)
#define SCORE_TASKS (MATCH_TASKS | TASK_ARGMAX | TASK_CROSS_ENTROPY)

/* A negative label is a large one here, so one comparison finds all that are out of range. Their
 * score is NaN. */
STRUCT(row_label) {
    uint place;
    float score;
};

FUNCTION row_label read_label(task_record t, box b, uint row WITH_BUFFERS) {
    uint place = IS(LABEL_TASKS) && row < b.bottom ? LOAD_WORD(ROWS_LABELS, row) : t.columns;
    row_label label = {place, place < t.columns ? LOAD(SOURCE, INDEX(row, place)) : NOT_A_NUMBER};
    return label;
}

/* It passes over NaN, which the sum then keeps. */
FUNCTION float peak_share(task_record t, box b, uint row WITH_BUFFERS) {
    float peak = LOWEST_FLOAT;
    if (!IS(PEAKLESS_TASKS) && row < b.bottom) {
        FOR_EACH_COLUMN (column) {
            float value = LOAD(SOURCE, INDEX(row, column));
            peak = value > peak && !is_nan(value) ? value : peak;
        }
    }
    return peak;
}

/* A place is counted back from the end of the row, so that the largest is the first. */
FUNCTION float second_row_share(task_record t, box b, uint row, row_label label,
                                float peak WITH_BUFFERS) {
    float share = 0.0f;
    if (row >= b.bottom) {
        return share;
    }
    FOR_EACH_COLUMN (column) {
        float value = LOAD(SOURCE, INDEX(row, column));
        if (IS(PLACE_TASKS)) {
            bool is_peak = value == peak && !is_nan(value);
            share = is_peak ? max(share, TO_FLOAT(t.columns - column)) : share;
        } else if (IS(TASK_LABEL_IN_TOP)) {
            share += value > label.score && !is_nan(value) ? 1.0f : 0.0f;
        } else if (IS(TASK_SOFTMAX_GRAD)) {
            share += value * LOAD(ROWS_DY, INDEX(row, column));
        } else {
            share += exp(value - peak);
        }
    }
    return share;
}

/* As bits, because a place is an integer. */
FUNCTION uint row_score(task_record t, row_label label, float peak, float second) {
    if (IS(TASK_CROSS_ENTROPY)) {
        float loss = log(second) - (label.score - peak);
        return BITS_OF_FLOAT(label.place < t.columns ? loss : NOT_A_NUMBER);
    }
    if (IS(TASK_LABEL_IN_TOP)) {
        bool in_top = is_finite(label.score) && second < TO_FLOAT(t.settings[ROWS_TOP]);
        return BITS_OF_FLOAT(in_top ? 1.0f : 0.0f);
    }
    uint place = second > 0.0f ? t.columns - TO_UINT(second) : 0u;
    return IS(TASK_ARGMAX) ? place : BITS_OF_FLOAT(place == label.place ? 1.0f : 0.0f);
}

FUNCTION void finish_row(task_record t, box b, uint row, row_label label, float peak,
                         float second WITH_BUFFERS) {
    if (IS(SCORE_TASKS)) {
        if (b.x == 0u) {
            STORE_WORD(RESULT, row, row_score(t, label, peak, second));
        }
        return;
    }
    float upstream = IS(TASK_CROSS_ENTROPY_GRAD) ? LOAD(ROWS_DY, row) : 0.0f;
    FOR_EACH_COLUMN (column) {
        uint i = INDEX(row, column);
        float value = LOAD(SOURCE, i);
        if (IS(TASK_SOFTMAX_GRAD)) {
            value *= LOAD(ROWS_DY, i) - second;
        } else if (IS(TASK_LOG_SOFTMAX)) {
            value = value - peak - log(second);
        } else {
            value = exp(value - peak) / second;
        }
        if (IS(TASK_CROSS_ENTROPY_GRAD)) {
            value = upstream * (value - (column == label.place ? 1.0f : 0.0f));
            value = label.place < t.columns ? value : NOT_A_NUMBER;
        }
        STORE(RESULT, i, value);
    }
}
