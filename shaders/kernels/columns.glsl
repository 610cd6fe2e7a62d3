/* Sums outer x rows x inner over its rows, into outer x splits x inner.
 *
 * A group's threads form a grid of columns by lanes. Each lane sums every so many rows of one
 * split, and a tree in shared memory then adds the lanes, always in the same order.
 */
#include "ending.glsl"

CONSTANT(1, TERM);
CONSTANT(2, ENDING);

FUNCTION float combine(float total, float value) {
    if (TERM != TERM_MAXIMUM) {
        return total + value;
    }
    return is_nan(value) || (value > total && !is_nan(total)) ? value : total;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, mean) \
    INPUT(2, float, variance) \
    INPUT(3, float, dy) \
    INPUT(4, float, bias) \
    OUTPUT(5, float, result) \
    INPUT(6, float, addend) \
    INPUT(7, float, at)
#define SHARED(ARRAY) ARRAY(float, partial, GROUP_SIZE)

KERNEL(columns_parameters, BUFFERS, SHARED) {
    uint group_columns = 1u << p.lane_shift;
    uint lanes = TO_UINT(GROUP_SIZE) >> p.lane_shift;
    uint lane = THREAD >> p.lane_shift;
    uint column = GROUP % p.column_tiles * group_columns + (THREAD & (group_columns - 1u));
    uint outer = column / p.inner;
    uint inner = column - outer * p.inner;
    uint split = GROUP / p.column_tiles;
    uint begin = split * p.split_length;
    bool wanted = column < p.columns && begin < p.rows;
    uint end = wanted ? min(begin + p.split_length, p.rows) : 0u;

    float centre = TERM >= TERM_DEVIATION ? mean[inner] : 0.0f;
    float sum = TERM == TERM_MAXIMUM ? MINUS_INFINITY : 0.0f;
    for (uint row = begin + lane; row < end; row += lanes) {
        uint index = (outer * p.rows + row) * p.inner + inner;
        float value = x[index] - centre;
        if (TERM == TERM_DEVIATION) {
            value *= value;
        } else if (TERM == TERM_NORMALIZED_PRODUCT) {
            value *= dy[index];
        }
        sum = combine(sum, value);
    }

    partial[THREAD] = sum;
    BARRIER();
    for (uint gap = GROUP_SIZE / 2u; gap >= group_columns; gap /= 2u) {
        if (THREAD < gap) {
            partial[THREAD] = combine(partial[THREAD], partial[THREAD + gap]);
        }
        BARRIER();
    }

    if (wanted && lane == 0u) {
        float total = partial[THREAD] * p.scale;
        if (TERM == TERM_NORMALIZED_PRODUCT) {
            total /= sqrt(variance[inner] + p.epsilon);
        }
        if (p.bias_length != 0u) {
            total += bias[inner % p.bias_length];
        }
        uint splits = (p.rows + p.split_length - 1u) / p.split_length;
        result[(outer * splits + split) * p.inner + inner] = ENDED(ENDING, p.ending, total, column);
    }
}
