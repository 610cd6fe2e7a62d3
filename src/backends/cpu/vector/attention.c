/* Attention and its gradient for one head, which is read in place, a panel of queries at a time.
 *
 * The scores are held transposed, with a row for each key and a query in each lane. So the softmax
 * never sums across a vector, and the products have whole panels however small a head is. */
#include "core/types/attention.h"

#include "backends/cpu/transcendental.h"
#include "backends/cpu/vector/vector.h"

/* Longer sums are added up in blocks, so that they do not drift. */
enum { BLOCK_TERMS = 256 };

/* Two multipliers that each take four cycles need this many sums to stay busy. */
enum { TALL_ROWS = 8 };

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; (lane) < LANES; (lane)++)

/* Element (i, k) is at data[i * row_step + k * column_step]. */
typedef struct {
    const float *data;
    int64_t rows;
    int64_t columns;
    int64_t row_step;
    int64_t column_step;
} strided;

typedef struct {
    const cpu_task *task;
    attention_sizes size;
    int64_t head; /* Counted over the whole batch. */
    interval queries;
    int64_t width; /* The queries, in whole vectors. */

    /* Each of these has rows of PANEL floats. The first three have one for each key. */
    float *weights;
    float *dscores;
    float *mask;   /* NULL if the op has none. */
    float *turned; /* One for each element of a head. */
    float *packed; /* One for each query, and each panel of a head's elements. */
} attender;

static int64_t head_rows(attention_sizes size) {
    return round_up(max_of(size.key_size, size.value_size), PANEL);
}

int64_t IN_SET(bt_attention_bytes)(const operation *op) {
    attention_sizes size = attention_sizes_of(op);
    int64_t planes = 1 + (op->kind == OP_ATTENTION_GRAD) + attention_has_mask(op);
    return round_up((planes * size.keys + 2 * head_rows(size)) * PANEL, LINE_FLOATS) *
           (int64_t)sizeof(float);
}

/* Where this head's row for a step begins, in an operand of batch x steps x heads x size. */
static int64_t place_in(const attender *self, const tensor_type *type, int64_t step) {
    const int64_t *dims = type->shape.dims;
    return ((self->head / dims[2] * dims[1] + step) * dims[2] + self->head % dims[2]) * dims[3];
}

static strided rows_of(const attender *self, int input, interval steps) {
    const tensor_type *type = &self->task->op->inputs[input];
    return (strided){(const float *)self->task->inputs[input] + place_in(self, type, steps.begin),
                     length_of(steps), type_columns(type), self->size.heads * type_columns(type),
                     1};
}

static strided all_rows_of(const attender *self, int input) {
    return rows_of(self, input, (interval){0, self->size.keys});
}

static strided flipped(strided of) {
    return (strided){of.data, of.columns, of.rows, of.column_step, of.row_step};
}

/* c = a b, where b is packed. `how` has the columns, and whether it is added to c. */
static void multiply(strided a, const float *b, float *c, int64_t c_step, strip how) {
    int64_t steps[BLOCK_TERMS];
    for (int64_t k = 0; k < min_of(a.columns, BLOCK_TERMS); k++) {
        steps[k] = k * a.column_step;
    }
    how.steps = steps;
    how.b_step = how.c_panel = PANEL;
    how.b_panel = PANEL * a.columns;
    for (int64_t first = 0; first < a.columns; first += BLOCK_TERMS) {
        how.depth = min_of(a.columns - first, BLOCK_TERMS);
        how.b = b + first * PANEL;
        for (int64_t row = 0; row < a.rows; row += how.rows) {
            how.rows = strip_rows(a.rows - row);
            for (int64_t i = 0; i < how.rows; i++) {
                how.a[i] = a.data + (row + i) * a.row_step + first * a.column_step;
                how.c[i] = c + (row + i) * c_step;
            }
            IN_SET(bt_multiply_strip)(&how);
        }
        how.accumulates = true;
    }
}

/* The dot product of each key, or each value, with each query's row of an input, times `scale`. */
static void correlate(const attender *self, int by_key, int by_query, float scale, float *to) {
    strided own = rows_of(self, by_query, self->queries);
    IN_SET(bt_pack_columns)(own.data, own.row_step, own.columns, own.rows, self->turned);
    for (int64_t k = 0; scale != 1 && k < own.columns; k++) {
        for (float *next = self->turned + k * PANEL; next < self->turned + k * PANEL + self->width;
             next += LANES) {
            store(next, load(next) * scale);
        }
    }
    multiply(all_rows_of(self, by_key), self->turned, to, PANEL, (strip){.columns = self->width});
}

/* Writes each query's sum of the keys, or of the values, to the first result. */
static void mix(const attender *self, int input, const float *factors) {
    strided terms = all_rows_of(self, input);
    int64_t count = length_of(self->queries);
    multiply(flipped(terms), factors, self->turned, PANEL, (strip){.columns = self->width});
    IN_SET(bt_pack_columns)(self->turned, PANEL, count, terms.columns, self->packed);
    float *result = (float *)self->task->outputs[0] +
                    place_in(self, &self->task->op->outputs[0], self->queries.begin);
    for (int64_t j = 0; j < terms.columns; j += LANES) {
        const float *from = self->packed + j / PANEL * PANEL * count + j % PANEL;
        for (int64_t i = 0; i < count; i++) {
            float *to = result + i * terms.row_step + j;
            if (j + LANES <= terms.columns) {
                store(to, load(from + i * PANEL));
            } else {
                memcpy(to, from + i * PANEL, (size_t)(terms.columns - j) * sizeof(float));
            }
        }
    }
}

/* A tile of keys by a head of one vector. */
INLINE void spread_tile(const float *factors, strided terms, float *result, bool accumulates) {
    vector sums[TALL_ROWS] = {{0}};
    for (int64_t k = 0; k < terms.rows; k++) {
        vector term = load(terms.data + k * terms.row_step);
        UNROLLED for (ptrdiff_t i = 0; i < TALL_ROWS; i++) {
            sums[i] += factors[i * PANEL + k] * term;
        }
    }
    UNROLLED for (int i = 0; i < TALL_ROWS; i++) {
        float *row = result + i * terms.row_step;
        store(row, accumulates ? sums[i] + load(row) : sums[i]);
    }
}

/* Adds each key's sum of the queries' rows of an input to a result. A strip that is one vector wide
 * would leave the multipliers waiting for its few sums, so such a head has taller tiles. */
static void spread(const attender *self, const float *factors, int input, int output) {
    strided terms = rows_of(self, input, self->queries);
    float *result =
        (float *)self->task->outputs[output] + place_in(self, &self->task->op->outputs[output], 0);
    bool accumulates = self->queries.begin > 0;
    int64_t done = 0;
    for (; terms.columns == LANES && done + TALL_ROWS <= self->size.keys; done += TALL_ROWS) {
        spread_tile(factors + done * PANEL, terms, result + done * terms.row_step, accumulates);
    }
    if (done == self->size.keys) {
        return;
    }
    int64_t places[PANEL];
    for (int64_t i = 0; i < terms.rows; i++) {
        places[i] = i * terms.row_step;
    }
    IN_SET(bt_pack_rows)(terms.data, places, terms.rows, terms.columns, self->packed);
    multiply((strided){factors + done * PANEL, self->size.keys - done, terms.rows, PANEL, 1},
             self->packed, result + done * terms.row_step, terms.row_step,
             (strip){.columns = terms.columns, .accumulates = accumulates});
}

static void read_mask(const attender *self) {
    int input = attention_mask_input(self->task->op);
    const int64_t *dims = self->task->op->inputs[input].shape.dims;
    int64_t sample = self->head / self->size.heads % dims[0];
    int64_t row =
        (sample * dims[1] + self->head % dims[1]) * dims[2] + self->queries.begin % dims[2];
    IN_SET(bt_pack_columns)
    ((const float *)self->task->inputs[input] + row * dims[3], dims[2] > 1 ? dims[3] : 0, dims[3],
     length_of(self->queries), self->mask);
}

static void fill_masked(const attender *self, float *values, float filler) {
    for (int64_t key = 0; self->mask != NULL && key < self->size.keys; key++) {
        for (int64_t i = key * PANEL; i < key * PANEL + self->width; i += LANES) {
            EACH_LANE(lane) {
                values[i + lane] = self->mask[i + lane] != 0 ? values[i + lane] : filler;
            }
        }
    }
}

/* For one vector of queries, in place. */
static void take_softmax(float *scores, int64_t keys) {
    float peaks[LANES];
    store(peaks, load(scores));
    for (const float *row = scores; row < scores + keys * PANEL; row += PANEL) {
        EACH_LANE(lane) {
            peaks[lane] = row[lane] > peaks[lane] ? row[lane] : peaks[lane];
        }
    }
    vector total = {0};
    for (int64_t first = 0; first < keys; first += BLOCK_TERMS) {
        vector sum = {0};
        for (int64_t key = first; key < min_of(first + BLOCK_TERMS, keys); key++) {
            float *row = scores + key * PANEL;
            EACH_LANE(lane) {
                row[lane] = vector_exp_of_negative(row[lane] - peaks[lane]);
            }
            sum += load(row);
        }
        total += sum;
    }
    vector factors = 1 / total;
    for (float *row = scores; row < scores + keys * PANEL; row += PANEL) {
        store(row, load(row) * factors);
    }
}

/* Turns the gradients of those weights into the gradients of the dot products. */
static void pass_through_softmax(const float *weights, float *gradients, int64_t keys,
                                 float scale) {
    vector mean = {0};
    for (int64_t first = 0; first < keys; first += BLOCK_TERMS) {
        vector sum = {0};
        for (int64_t key = first; key < min_of(first + BLOCK_TERMS, keys); key++) {
            sum += load(weights + key * PANEL) * load(gradients + key * PANEL);
        }
        mean += sum;
    }
    for (int64_t i = 0; i < keys * PANEL; i += PANEL) {
        store(gradients + i, (load(gradients + i) - mean) * load(weights + i) * scale);
    }
}

static void attend_panel(const attender *self) {
    float scale = self->task->op->attributes.attention.scale;
    if (self->mask != NULL) {
        read_mask(self);
    }
    correlate(self, ATTENTION_KEY, ATTENTION_QUERY, scale, self->weights);
    fill_masked(self, self->weights, MASKED_SCORE);
    for (int64_t j = 0; j < self->width; j += LANES) {
        take_softmax(self->weights + j, self->size.keys);
    }
    if (self->task->op->kind == OP_ATTENTION) {
        mix(self, ATTENTION_VALUE, self->weights);
        return;
    }
    spread(self, self->weights, ATTENTION_DY, ATTENTION_VALUE);
    correlate(self, ATTENTION_VALUE, ATTENTION_DY, 1, self->dscores);
    for (int64_t j = 0; j < self->width; j += LANES) {
        pass_through_softmax(self->weights + j, self->dscores + j, self->size.keys, scale);
    }
    fill_masked(self, self->dscores, 0);
    spread(self, self->dscores, ATTENTION_QUERY, ATTENTION_KEY);
    mix(self, ATTENTION_KEY, self->dscores);
}

void IN_SET(bt_attend)(const cpu_task *task, int64_t head, interval queries, void *room) {
    attender self = {task, attention_sizes_of(task->op), head, .turned = room};
    int64_t plane = self.size.keys * PANEL;
    self.packed = self.turned + head_rows(self.size) * PANEL;
    self.weights = self.packed + head_rows(self.size) * PANEL;
    self.dscores = self.weights + (task->op->kind == OP_ATTENTION_GRAD ? plane : 0);
    self.mask = attention_has_mask(task->op) ? self.dscores + plane : NULL;
    for (int64_t first = queries.begin; first < queries.end; first += PANEL) {
        self.queries = (interval){first, min_of(first + PANEL, queries.end)};
        self.width = round_up(length_of(self.queries), LANES);
        attend_panel(&self);
    }
}
