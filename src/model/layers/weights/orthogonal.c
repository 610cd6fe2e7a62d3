/* Makes the Q of a normal matrix's QR decomposition without decomposing it. The columns that each
 * Householder reflection leaves are normal again, so each reflection can be drawn by itself, which
 * halves the work (Stewart's method). The sums have a fixed order, whatever the vectors' width. */
#include "model/layers/weights/orthogonal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The columns that are reflected together: their sums stay in registers, and 4096 rows in L2. */
enum { PANEL = 16 };

typedef struct {
    float column[PANEL];
} panel_row;

/* Turns x into the v for which I - v v' reflects x onto the first axis, on the side opposite to
 * its first element. That element keeps its sign. */
static void make_reflection(float *x, size_t length) {
    double squares = 0;
    for (size_t i = 0; i < length; i++) {
        squares += (double)x[i] * x[i];
    }
    double norm = sqrt(squares);
    double scale = 1 / sqrt(norm * (norm + fabs((double)x[0])));
    x[0] = (float)((x[0] + copysign(norm, x[0])) * scale);
    for (size_t i = 1; i < length; i++) {
        x[i] = (float)(x[i] * scale);
    }
}

static void reflect(const float *restrict v, panel_row *restrict rows, size_t length) {
    float sums[PANEL] = {0};
    for (size_t i = 0; i < length; i++) {
#pragma GCC unroll 16
        for (size_t c = 0; c < PANEL; c++) {
            sums[c] += v[i] * rows[i].column[c];
        }
    }
    for (size_t i = 0; i < length; i++) {
#pragma GCC unroll 16
        for (size_t c = 0; c < PANEL; c++) {
            rows[i].column[c] -= v[i] * sums[c];
        }
    }
}

/* The columns of Q from `first` up to `end`, with the signs that make R's diagonal positive.
 * Reflection k is in row k of `reflections`, from the diagonal on. */
static void form_panel(const float *reflections, size_t length, size_t first, size_t end,
                       panel_row *panel) {
    memset(panel, 0, length * sizeof *panel);
    for (size_t k = first; k < end; k++) {
        panel[k].column[k - first] = -copysignf(1, reflections[k * length + k]);
    }
    for (size_t k = end; k-- > 0;) {
        reflect(reflections + k * length + k, panel + k, length - k);
    }
}

bool bt_orthogonalize(float *normals, size_t rows, size_t columns, double gain, float *matrix) {
    bool is_tall = rows >= columns;
    size_t length = is_tall ? rows : columns;
    size_t count = is_tall ? columns : rows;
    panel_row *panel = calloc(length, sizeof *panel);
    if (panel == NULL) {
        return false;
    }
    for (size_t k = 0; k < count; k++) {
        make_reflection(normals + k * length + k, length - k);
    }
    for (size_t first = 0; first < count; first += PANEL) {
        size_t end = count - first < PANEL ? count : first + PANEL;
        form_panel(normals, length, first, end, panel);
        for (size_t k = first; k < end; k++) {
            for (size_t i = 0; i < length; i++) {
                matrix[is_tall ? i * columns + k : k * columns + i] =
                    (float)(gain * panel[i].column[k - first]);
            }
        }
    }
    free(panel);
    return true;
}
