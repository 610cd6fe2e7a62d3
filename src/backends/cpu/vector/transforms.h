/* The transforms of Winograd's minimal filtering (Lavin and Gray, 2015) on tiles of 6 x 6.
 *
 * A short convolution is a product of polynomials, so it can be had from their values at six
 * points. Here those are 0, +-5/8, +-3/2 and infinity: they are exact in float, and lose less
 * accuracy than 0, +-1 and +-2. The same points serve windows of 2 to 5.
 */
#ifndef BERTH_BACKENDS_CPU_VECTOR_TRANSFORMS_H
#define BERTH_BACKENDS_CPU_VECTOR_TRANSFORMS_H

#include "backends/cpu/vector/vector.h"

enum { SIDE = WINOGRAD_SIDE };

#define NEAR_POINT 0.625F
#define FAR_POINT 1.5F
#define NEAR_SQUARED (NEAR_POINT * NEAR_POINT)
#define FAR_SQUARED (FAR_POINT * FAR_POINT)

INLINE float power(float base, int exponent) {
    float result = 1;
    UNROLLED for (int i = 0; i < exponent; i++) {
        result *= base;
    }
    return result;
}

/* The values at the six points of the polynomial with `count` coefficients. */
INLINE void evaluate(const vector *coefficients, int count, vector values[SIDE]) {
    values[0] = coefficients[0];
    UNROLLED for (int pair = 0; pair < 2; pair++) {
        float point = pair == 0 ? NEAR_POINT : FAR_POINT;
        vector even = coefficients[0];
        vector odd = coefficients[1];
        UNROLLED for (int i = 2; i < count; i++) {
            if (i % 2 == 0) {
                even += power(point, i) * coefficients[i];
            } else {
                odd += power(point, i - 1) * coefficients[i];
            }
        }
        values[1 + 2 * pair] = even + point * odd;
        values[2 + 2 * pair] = even - point * odd;
    }
    values[SIDE - 1] = coefficients[count - 1];
}

/* The transpose of that. */
INLINE void combine(const vector values[SIDE], int count, vector *results) {
    vector near[2] = {values[1] + values[2], values[1] - values[2]};
    vector far[2] = {values[3] + values[4], values[3] - values[4]};
    UNROLLED for (int i = 0; i < count; i++) {
        results[i] = power(NEAR_POINT, i) * near[i % 2] + power(FAR_POINT, i) * far[i % 2];
    }
    results[0] += values[0];
    results[count - 1] += values[SIDE - 1];
}

/* The transpose of Lagrange's interpolation, without its denominators. */
INLINE void spread(const vector cells[SIDE], vector values[SIDE]) {
    UNROLLED for (ptrdiff_t end = 0; end < 2; end++) {
        values[end * (SIDE - 1)] = cells[4 + end] + NEAR_SQUARED * FAR_SQUARED * cells[end] -
                                   (NEAR_SQUARED + FAR_SQUARED) * cells[2 + end];
    }
    UNROLLED for (int pair = 0; pair < 2; pair++) {
        float point = pair == 0 ? NEAR_POINT : FAR_POINT;
        float other = pair == 0 ? FAR_SQUARED : NEAR_SQUARED;
        vector even = cells[4] - other * cells[2];
        vector odd = cells[3] - other * cells[1];
        values[1 + 2 * pair] = even + point * odd;
        values[2 + 2 * pair] = even - point * odd;
    }
}

/* Those denominators, which go with the kernel because it is transformed least often. */
INLINE float plane_scale(int row, int column) {
    const double near = 2.0 * NEAR_SQUARED * (NEAR_SQUARED - FAR_SQUARED);
    const double far = 2.0 * FAR_SQUARED * (FAR_SQUARED - NEAR_SQUARED);
    const double denominators[SIDE] = {NEAR_SQUARED * FAR_SQUARED, near, near, far, far, 1};
    return (float)(1 / (denominators[row] * denominators[column]));
}

/* Each of these takes a square of vectors, along both axes, to or from one place in the 36 planes.
 * The square's cells are at `cells[y * side + x] + offset`. */

/* The analyser cannot follow that each caller fills in side x side cells.
 * NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult) */

INLINE void spread_tile(float *const *cells, int64_t offset, float *planes, int64_t plane) {
    vector rows[SIDE][SIDE];
    UNROLLED for (int y = 0; y < SIDE; y++) {
        vector row[SIDE];
        UNROLLED for (int x = 0; x < SIDE; x++) {
            row[x] = load(cells[y * SIDE + x] + offset);
        }
        spread(row, rows[y]);
    }
    UNROLLED for (int x = 0; x < SIDE; x++) {
        vector column[SIDE] = {rows[0][x], rows[1][x], rows[2][x],
                               rows[3][x], rows[4][x], rows[5][x]};
        vector values[SIDE];
        spread(column, values);
        UNROLLED for (int y = 0; y < SIDE; y++) {
            store(planes, values[y]);
            planes += plane;
        }
    }
}

INLINE void evaluate_tile(float *const *cells, int64_t offset, int side, bool scales, float *planes,
                          int64_t plane) {
    vector rows[SIDE][SIDE];
    vector line[SIDE];
    UNROLLED for (int y = 0; y < side; y++) {
        UNROLLED for (int x = 0; x < side; x++) {
            line[x] = load(cells[y * side + x] + offset);
        }
        evaluate(line, side, rows[y]);
    }
    UNROLLED for (int x = 0; x < SIDE; x++) {
        vector values[SIDE];
        UNROLLED for (int y = 0; y < side; y++) {
            line[y] = rows[y][x];
        }
        evaluate(line, side, values);
        UNROLLED for (int y = 0; y < SIDE; y++) {
            store(planes, scales ? values[y] * plane_scale(y, x) : values[y]);
            planes += plane;
        }
    }
}

INLINE void combine_tile(const float *planes, int64_t plane, int side, bool scales, vector bias,
                         float *const *cells, int64_t offset) {
    vector columns[SIDE][SIDE];
    vector line[SIDE];
    UNROLLED for (int x = 0; x < SIDE; x++) {
        UNROLLED for (int y = 0; y < SIDE; y++) {
            line[y] = scales ? load(planes) * plane_scale(y, x) : load(planes);
            planes += plane;
        }
        combine(line, side, columns[x]);
    }
    UNROLLED for (int y = 0; y < side; y++) {
        vector results[SIDE];
        UNROLLED for (int x = 0; x < SIDE; x++) {
            line[x] = columns[x][y];
        }
        combine(line, side, results);
        UNROLLED for (int x = 0; x < side; x++) {
            store(cells[y * side + x] + offset, results[x] + bias);
        }
    }
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* Runs a statement with the constant `side` equal to `value`, which is from 2 to 5. */
#define WITH_SIDE(value, statement) \
    UNROLLED for (int side = 2; side < SIDE; side++) { \
        if ((value) == side) { \
            statement; \
        } \
    }

#endif
