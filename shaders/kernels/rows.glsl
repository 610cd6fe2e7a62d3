/* Softmax, cross-entropy, their gradients, and accuracy: ops that reduce each row of a matrix.
 *
 * Some lanes share each row. Each finds the peak of its own elements and their sum relative to
 * that peak, so one tree in shared memory merges peaks, sums and the places of peaks together.
 */
CONSTANT(1, MODE);

#define MATCHES (MODE == ROWS_LABEL_MATCH || MODE == ROWS_LABEL_IN_TOP)
#define ONE_RESULT_A_ROW (MATCHES || MODE == ROWS_ARGMAX || MODE == ROWS_CROSS_ENTROPY)
#define NEEDS_DY (MODE == ROWS_SOFTMAX_GRAD || MODE == ROWS_CROSS_ENTROPY_GRAD)
#define NEEDS_PEAK (MODE != ROWS_SOFTMAX_GRAD && MODE != ROWS_LABEL_IN_TOP)
#define NEEDS_SUM (MODE != ROWS_ARGMAX && MODE != ROWS_LABEL_MATCH)
#define NEEDS_EXPONENTIALS (NEEDS_PEAK && NEEDS_SUM)

/* What the lanes found in a row. `labelled` is the score at the label, or NaN if there is none. */
STRUCT(row_summary) {
    uint label;
    float labelled;
    float peak;
    uint place;
    float sum;
};

FUNCTION float term(row_summary found, float value, float upstream) {
    if (MODE == ROWS_LABEL_IN_TOP) {
        return value > found.labelled && !is_nan(value) ? 1.0f : 0.0f;
    }
    return MODE == ROWS_SOFTMAX_GRAD ? value * upstream : exp(value - found.peak);
}

/* As bits, because a place is an integer. */
FUNCTION uint row_result(rows_parameters s, row_summary found) {
    if (MODE == ROWS_ARGMAX) {
        return found.place;
    }
    if (MODE == ROWS_CROSS_ENTROPY) {
        float loss = log(found.sum) - (found.labelled - found.peak);
        return BITS_OF_FLOAT(found.label < s.classes ? loss : NOT_A_NUMBER);
    }
    bool matches = MODE == ROWS_LABEL_MATCH
                       ? found.place == found.label
                       : is_finite(found.labelled) && found.sum < TO_FLOAT(s.top);
    return BITS_OF_FLOAT(matches ? 1.0f : 0.0f);
}

FUNCTION float element_result(rows_parameters s, row_summary found, uint i, float value,
                              float upstream) {
    if (MODE == ROWS_SOFTMAX_GRAD) {
        return value * (upstream - found.sum);
    }
    if (MODE == ROWS_LOG_SOFTMAX) {
        return value - found.peak - log(found.sum);
    }
    float share = exp(value - found.peak) / found.sum;
    if (MODE == ROWS_SOFTMAX) {
        return share;
    }
    return found.label < s.classes ? upstream * (share - (i == found.label ? 1.0f : 0.0f))
                                   : NOT_A_NUMBER;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, uint, labels) \
    INPUT(2, float, dy) \
    OUTPUT(3, uint, result)
#define SHARED(ARRAY) \
    ARRAY(float, peaks, GROUP_SIZE) \
    ARRAY(float, sums, GROUP_SIZE) \
    ARRAY(uint, places, GROUP_SIZE)

KERNEL(rows_parameters, BUFFERS, SHARED) {
    uint lanes = 1u << p.lane_shift;
    uint lane = THREAD & (lanes - 1u);
    uint row = GROUP * (TO_UINT(GROUP_SIZE) >> p.lane_shift) + (THREAD >> p.lane_shift);
    uint first = row * p.classes;
    uint end = row < p.rows ? p.classes : 0u;

    /* A negative label is a large one here, so one comparison finds all that are out of range. */
    uint label = MODE >= ROWS_CROSS_ENTROPY && end > 0u ? labels[row] : end;
    row_summary found = {label, label < end ? x[first + label] : NOT_A_NUMBER, LOWEST_FLOAT, lane,
                         0.0f};
    for (uint i = lane; NEEDS_PEAK && i < end; i += lanes) {
        if (x[first + i] > found.peak) {
            found.peak = x[first + i];
            found.place = i;
        }
    }
    for (uint i = lane; NEEDS_SUM && i < end; i += lanes) {
        found.sum += term(found, x[first + i], MODE == ROWS_SOFTMAX_GRAD ? dy[first + i] : 0.0f);
    }

    peaks[THREAD] = found.peak;
    sums[THREAD] = found.sum;
    places[THREAD] = found.place;
    BARRIER();
    for (uint gap = lanes / 2u; gap > 0u; gap /= 2u) {
        if (lane < gap) {
            float own = peaks[THREAD];
            float other = peaks[THREAD + gap];
            float higher = other > own ? other : own;
            if (other > own || (other == own && places[THREAD + gap] < places[THREAD])) {
                places[THREAD] = places[THREAD + gap];
            }
            peaks[THREAD] = higher;
            sums[THREAD] = NEEDS_EXPONENTIALS ? sums[THREAD] * exp(own - higher) +
                                                    sums[THREAD + gap] * exp(other - higher)
                                              : sums[THREAD] + sums[THREAD + gap];
        }
        BARRIER();
    }
    found.peak = peaks[THREAD - lane];
    found.sum = sums[THREAD - lane];
    found.place = places[THREAD - lane];

    if (ONE_RESULT_A_ROW && lane == 0u && end > 0u) {
        result[row] = row_result(p, found);
    }
    for (uint i = lane; !ONE_RESULT_A_ROW && i < end; i += lanes) {
        float upstream = NEEDS_DY ? dy[MODE == ROWS_SOFTMAX_GRAD ? first + i : row] : 0.0f;
        result[first + i] = BITS_OF_FLOAT(element_result(p, found, i, x[first + i], upstream));
    }
}
