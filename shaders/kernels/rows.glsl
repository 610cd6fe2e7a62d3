/* Softmax, cross-entropy, their gradients, and accuracy: ops that reduce each row of a matrix.
 *
 * Some lanes share each row. Each finds the peak of its own elements and their sum relative to
 * that peak, so one tree in shared memory merges peaks, sums and the places of peaks together.
 */
CONSTANT(1, MODE);

#define ONE_RESULT_A_ROW (MODE == ROWS_LABEL_MATCH || MODE == ROWS_CROSS_ENTROPY)
#define NEEDS_EXPONENTIALS (MODE != ROWS_SOFTMAX_GRAD && MODE != ROWS_LABEL_MATCH)

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, uint, labels) \
    INPUT(2, float, dy) \
    OUTPUT(3, float, result)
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

    float peak = LOWEST_FLOAT;
    uint place = lane;
    for (uint i = lane; MODE != ROWS_SOFTMAX_GRAD && i < end; i += lanes) {
        if (x[first + i] > peak) {
            peak = x[first + i];
            place = i;
        }
    }
    float sum = 0.0f;
    for (uint i = lane; MODE != ROWS_LABEL_MATCH && i < end; i += lanes) {
        sum += NEEDS_EXPONENTIALS ? exp(x[first + i] - peak) : x[first + i] * dy[first + i];
    }

    peaks[THREAD] = peak;
    sums[THREAD] = sum;
    places[THREAD] = place;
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
    peak = peaks[THREAD - lane];
    sum = sums[THREAD - lane];

    /* A negative label is a large one here, so one comparison finds all that are out of range. */
    uint label = MODE >= ROWS_CROSS_ENTROPY && end > 0u ? labels[row] : 0u;
    if (ONE_RESULT_A_ROW) {
        if (lane == 0u && end > 0u) {
            if (MODE == ROWS_LABEL_MATCH) {
                result[row] = places[THREAD] == label ? 1.0f : 0.0f;
            } else {
                result[row] = label < end ? log(sum) - (x[first + label] - peak) : NOT_A_NUMBER;
            }
        }
    } else {
        for (uint i = lane; i < end; i += lanes) {
            float value = x[first + i];
            value = NEEDS_EXPONENTIALS ? exp(value - peak) / sum : value * (dy[first + i] - sum);
            if (MODE == ROWS_CROSS_ENTROPY_GRAD) {
                value = label < end ? dy[row] * (value - (i == label ? 1.0f : 0.0f)) : NOT_A_NUMBER;
            }
            result[first + i] = value;
        }
    }
}
