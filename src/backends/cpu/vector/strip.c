/* The innermost loop of every product: a few rows by a panel of columns, summed in registers. */
#include "backends/cpu/vector/vector.h"

/* A prefetch that finds every miss buffer taken stalls the core. So they are spread out, one for
 * each `spacing` terms. */
typedef struct {
    const float *const *next;
    const float *const *end;
    int64_t spacing;
} fetcher;

/* Where the sums of one panel go. */
typedef struct {
    float *const *rows;
    int64_t offset;
    const float *bias;
    bool accumulates;
} destination;

INLINE void multiply_panel(const strip *self, const float *b, destination to, fetcher *fetch,
                           int rows, int vectors) {
    vector sums[STRIP_ROWS][PANEL_VECTORS];
    const float *a[STRIP_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) {
        a[i] = self->a[i];
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[i][v] = (vector){0};
        }
    }
    const int64_t *step = self->steps;
    const int64_t *end = step + self->depth;
    const int64_t b_step = self->b_step;
    while (step != end) {
        const int64_t *pause = end;
        if (fetch->next != fetch->end) {
            __builtin_prefetch(*fetch->next++, 0, 2);
            pause = end - step > fetch->spacing ? step + fetch->spacing : end;
        }
        do {
            vector row[PANEL_VECTORS];
            UNROLLED for (int v = 0; v < vectors; v++) {
                row[v] = load(b + (ptrdiff_t)v * LANES);
            }
            UNROLLED for (int i = 0; i < rows; i++) {
                float factor = a[i][*step];
                UNROLLED for (int v = 0; v < vectors; v++) {
                    sums[i][v] += factor * row[v];
                }
            }
            b += b_step;
        } while (++step != pause);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        float *c = to.rows[i] + to.offset;
        UNROLLED for (ptrdiff_t v = 0; v < vectors; v++) {
            vector sum = sums[i][v];
            if (to.accumulates) {
                sum += load(c + v * LANES);
            } else if (to.bias != NULL) {
                sum += load(to.bias + v * LANES);
            }
            store(c + v * LANES, sum);
        }
    }
}

INLINE void multiply_whole_panels(const strip *self, fetcher *fetch, int64_t panels, int rows) {
    for (int64_t panel = 0; panel < panels; panel++) {
        destination to = {self->c, panel * self->c_panel,
                          self->bias == NULL ? NULL : self->bias + panel * PANEL,
                          self->accumulates};
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < PANEL; j += LINE_FLOATS) {
                __builtin_prefetch(to.rows[i] + to.offset + j, 1);
            }
        }
        multiply_panel(self, self->b + panel * self->b_panel, to, fetch, rows, PANEL_VECTORS);
    }
}

INLINE void multiply_narrow_panel(const strip *self, const float *b, destination to, fetcher *fetch,
                                  int rows, int64_t vectors) {
    UNROLLED for (int count = 1; count <= PANEL_VECTORS; count++) {
        if (vectors == count) {
            multiply_panel(self, b, to, fetch, rows, count);
        }
    }
}

static void add_ragged_row(const float *sums, destination to, float *c, int64_t columns) {
    static const float zeros[PANEL] = {0};
    const float *base = to.accumulates ? c : (to.bias != NULL ? to.bias : zeros);
    int64_t j = 0;
    for (; j + LANES <= columns; j += LANES) {
        store(c + j, load(sums + j) + load(base + j));
    }
    for (; j < columns; j++) {
        c[j] = sums[j] + base[j];
    }
}

/* Columns that end within a vector are summed on the stack. */
INLINE void multiply_last_panel(const strip *self, fetcher *fetch, int64_t panel, int rows) {
    int64_t columns = self->columns - panel * PANEL;
    const float *bias = self->bias == NULL ? NULL : self->bias + panel * PANEL;
    destination to = {self->c, panel * self->c_panel, bias, self->accumulates};
    const float *b = self->b + panel * self->b_panel;
    if (columns % LANES == 0) {
        multiply_narrow_panel(self, b, to, fetch, rows, columns / LANES);
        return;
    }
    float tile[STRIP_ROWS][PANEL] = {{0}};
    float *const tile_rows[STRIP_ROWS] = {tile[0], tile[1], tile[2], tile[3], tile[4], tile[5]};
    multiply_narrow_panel(self, b, (destination){tile_rows}, fetch, rows,
                          divide_up(columns, LANES));
    for (int i = 0; i < rows; i++) {
        add_ragged_row(tile[i], to, to.rows[i] + to.offset, columns);
    }
}

INLINE void multiply_rows(const strip *self, int rows) {
    fetcher fetch = {self->ahead, self->ahead};
    if (self->ahead_count > 0) {
        int64_t terms = self->depth * divide_up(self->columns, PANEL);
        fetch.end += self->ahead_count;
        fetch.spacing = max_of((uint32_t)terms / (uint32_t)self->ahead_count, 1);
    }
    int64_t panels = self->columns / PANEL;
    multiply_whole_panels(self, &fetch, panels, rows);
    if (self->columns % PANEL != 0) {
        multiply_last_panel(self, &fetch, panels, rows);
    }
}

#define STRIP_OF(rows) \
    static void multiply_##rows##_rows(const strip *self) { \
        multiply_rows(self, rows); \
    }

STRIP_OF(1)
STRIP_OF(2)
STRIP_OF(3)
STRIP_OF(4)
STRIP_OF(5)
STRIP_OF(6)

void IN_SET(bt_multiply_strip)(const strip *self) {
    static void (*const by_rows[STRIP_ROWS])(const strip *) = {multiply_1_rows, multiply_2_rows,
                                                               multiply_3_rows, multiply_4_rows,
                                                               multiply_5_rows, multiply_6_rows};
    by_rows[self->rows - 1](self);
}
