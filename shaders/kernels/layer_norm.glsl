/* Layer normalization, or its input gradient. A row has a power of two of a group's threads, which
 * pass over it three times: for its means, for its variance, and to write. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, gamma) \
    INPUT(2, float, beta_or_dy) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)
#define SHARED(ARRAY) ARRAY(float, exchange, (2u * GROUP_SIZE))

RESOURCES(layer_norm_parameters, BUFFERS, SHARED)

#include "epilogue.glsl"

/* A term or a sum from x, and the one from dy times gamma that goes with it. */
STRUCT(pair) {
    float value;
    float gradient;
};

/* Each thread of a row ends with the same means. */
SHARED_FUNCTION pair row_means(layer_norm_parameters s, pair sums WITH_SHARED) {
    for (uint gap = 1u; gap < s.lanes.value; gap *= 2u) {
        exchange[THREAD] = sums.value;
        exchange[GROUP_SIZE + THREAD] = sums.gradient;
        BARRIER();
        sums.value += exchange[THREAD ^ gap];
        sums.gradient += exchange[GROUP_SIZE + (THREAD ^ gap)];
        BARRIER();
    }
    sums.value /= TO_FLOAT(s.columns);
    sums.gradient /= TO_FLOAT(s.columns);
    return sums;
}

FUNCTION float gain(layer_norm_parameters s, uint column WITH_BUFFERS) {
    return s.has_gamma != 0u ? gamma[column] : 1.0f;
}

/* Values are distances from the row's first, which keep their digits in a row that is far from 0.
 */
FUNCTION pair read_terms(layer_norm_parameters s, uint start, uint column WITH_BUFFERS) {
    pair terms = {x[start + column] - (s.centers != 0u ? x[start] : 0.0f), 0.0f};
    if (s.is_gradient != 0u) {
        terms.gradient = beta_or_dy[start + column] * gain(s, column AND_BUFFERS);
    }
    return terms;
}

MAIN(layer_norm_parameters, BUFFERS, SHARED) {
    uint row = quotient(ITEM, p.lanes);
    uint start = row * p.columns;
    /* A thread past the last row has no columns, but must still meet the barriers. */
    uint lane = row < p.rows ? THREAD & (p.lanes.value - 1u) : p.columns;

    pair means = {0.0f, 0.0f};
    for (uint column = lane; column < p.columns && p.centers != 0u; column += p.lanes.value) {
        pair terms = read_terms(p, start, column AND_BUFFERS);
        means.value += terms.value;
        means.gradient += terms.gradient;
    }
    means = row_means(p, means AND_SHARED);

    pair products = {0.0f, 0.0f};
    for (uint column = lane; column < p.columns; column += p.lanes.value) {
        pair terms = read_terms(p, start, column AND_BUFFERS);
        float centred = terms.value - means.value;
        products.value += centred * centred;
        products.gradient += centred * terms.gradient;
    }
    products = row_means(p, products AND_SHARED);

    float scale = 1.0f / sqrt(products.value + p.epsilon);
    for (uint column = lane; column < p.columns; column += p.lanes.value) {
        pair terms = read_terms(p, start, column AND_BUFFERS);
        float result = (terms.value - means.value) * scale;
        if (p.is_gradient != 0u) {
            result = (terms.gradient - means.gradient - result * products.gradient * scale) * scale;
        } else {
            result *= gain(p, column AND_BUFFERS);
            result += p.has_beta != 0u ? beta_or_dy[column] : 0.0f;
        }
        write_result(start + column, result AND_BUFFERS);
    }
}
