/* A matrix product on one thread, cut into blocks that fit the caches.
 *
 * A block of b is packed and stays in the second cache, and strips of a pass over it. While they
 * do, the next block of b is fetched, and so is whatever the epilogue is about to read. That is
 * what keeps a product with few rows, or a gradient that feeds an update, from waiting for memory.
 */
#include "backends/cpu/vector/vector.h"

enum {
    BLOCK_FLOATS = 32 << 10, /* Of b. It, the next one and their neighbours fit 512 KiB of cache. */
    USUAL_DEPTH = 256,
    MAX_COLUMNS = 1024,
    MAX_ROWS = 1020,
    PACKED_A_FLOATS = 256 << 10,

    /* With one strip, packing b cannot repay. Its rows are then read this many side by side. */
    STREAMED_DEPTH = 16,

    /* Rows this near each other are as good as packed. */
    NEAR_STRIDE = 64,

    /* So are this many rows that are far apart, unless they fall in the same few cache sets. */
    SHORT_DEPTH = 128,

    /* A tensor that is no larger is taken to be in a cache already. */
    NEAR_FLOATS = 192 << 10,
    MAX_LINES_AHEAD = 4096
};

/* Memory to bring near: `count` runs of `length` floats. */
typedef struct {
    const float *const *runs;
    int64_t count;
    int64_t length;
} lookahead;

typedef struct {
    float b[BLOCK_FLOATS + MAX_DEPTH * PANEL];
    float results[STRIP_ROWS * MAX_COLUMNS]; /* A strip of a c that has no memory. */
    int64_t a_rows[MAX_ROWS];
    int64_t c_rows[MAX_ROWS];
    int64_t a_steps[MAX_DEPTH];
    int64_t b_rows[MAX_DEPTH];
    const float *next_a[MAX_DEPTH];
    const float *next_b[MAX_DEPTH];
    const float *lines[MAX_LINES_AHEAD];
    float a[PACKED_A_FLOATS];
} buffers;

_Static_assert(sizeof(buffers) <= VECTOR_WORKSPACE_BYTES, "the workspace is too small");

typedef struct {
    const product *whole;
    product_block all;
    buffers *room;
    bool packs_a;
    bool packs_b;
    bool fetches_a;
    bool fetches_b;
    int64_t rows_at_once;
    int64_t columns_at_once;
    int64_t depth_at_once;
    const float *streams[MAX_INPUTS]; /* The epilogue's tensors of the shape of c. */
    int stream_count;

    product_block now;
    const float *a;   /* The block of a, whose elements the tables in `room` find. */
    interval pending; /* The elements of c that still wait for the epilogue. */
} multiplier;

static void list_places(const matrix_axis *axis, interval range, int64_t *places) {
    const int64_t *strides = axis->strides;
    if (is_plain(axis)) {
        for (int64_t i = range.begin; i < range.end; i++) {
            *places++ = i * strides[0];
        }
        return;
    }
    int64_t inner = range.begin % axis->counts[0];
    int64_t middle = range.begin / axis->counts[0] % axis->counts[1];
    int64_t outer = range.begin / axis->counts[0] / axis->counts[1];
    for (int64_t left = length_of(range); left > 0; inner = 0) {
        int64_t count = min_of(left, axis->counts[0] - inner);
        int64_t place = outer * strides[2] + middle * strides[1] + inner * strides[0];
        for (int64_t i = 0; i < count; i++, place += strides[0]) {
            *places++ = place;
        }
        left -= count;
        if (++middle == axis->counts[1]) {
            middle = 0;
            outer++;
        }
    }
}

/* The size of equal blocks of at most `limit`, which is a multiple of `grain`. */
static int64_t even_blocks(int64_t length, int64_t limit, int64_t grain) {
    return length <= limit ? length : round_up(divide_up(length, divide_up(length, limit)), grain);
}

static void choose_blocks(multiplier *self) {
    const product *whole = self->whole;
    int64_t rows = length_of(self->all.rows);
    int64_t columns = length_of(self->all.columns);
    int64_t depth = length_of(self->all.depth);
    bool in_place =
        is_plain(&whole->b.rows) && is_contiguous(&whole->b.columns) && columns % LANES == 0;
    bool near = whole->b.rows.strides[0] <= NEAR_STRIDE;
    bool streams = in_place && !near && rows <= STRIP_ROWS && whole->c.data != NULL;
    self->packs_b = !streams && !(in_place && near);
    int64_t a_stride = whole->a.columns.strides[0];
    self->packs_a = is_contiguous(&whole->a.rows) && a_stride > NEAR_STRIDE &&
                    (depth > SHORT_DEPTH || a_stride % (2 * (int64_t)NEAR_STRIDE) == 0 ||
                     whole->size.m * whole->size.k > NEAR_FLOATS);
    self->fetches_a = (self->packs_a || is_contiguous(&whole->a.columns)) &&
                      whole->size.m * whole->size.k > NEAR_FLOATS;
    self->fetches_b = self->packs_b && whole->size.k * whole->size.n > NEAR_FLOATS;
    int64_t deepest = whole->c.data == NULL ? MAX_DEPTH : (streams ? STREAMED_DEPTH : USUAL_DEPTH);
    self->depth_at_once = max_of(even_blocks(depth, deepest, LINE_FLOATS), 1);
    int64_t widest =
        clamp_to(BLOCK_FLOATS / self->depth_at_once / PANEL * PANEL, PANEL, MAX_COLUMNS);
    self->columns_at_once = even_blocks(columns, widest, PANEL);
    int64_t tallest = self->packs_a ? PACKED_A_FLOATS / self->depth_at_once : MAX_ROWS;
    self->rows_at_once =
        even_blocks(rows, min_of(tallest, MAX_ROWS) / STRIP_ROWS * STRIP_ROWS, STRIP_ROWS);
}

static void list_streams(multiplier *self) {
    const cpu_task *task = self->whole->epilogue_of;
    int64_t elements = task == NULL ? 0 : type_count(&task->op->outputs[0]);
    for (int i = 0; elements > NEAR_FLOATS && i < task->formula->code->stream_count; i++) {
        const routine_stream *next = &task->formula->code->streams[i];
        if (next->stream < STREAM_OF_OUTPUT && !next->is_gathered) {
            self->streams[self->stream_count++] = task->formula->operands[next->stream];
        }
    }
}

static void prepare_a(multiplier *self) {
    const matrix *a = &self->whole->a;
    buffers *room = self->room;
    int64_t rows = length_of(self->now.rows);
    int64_t depth = length_of(self->now.depth);
    list_places(&a->columns, self->now.depth, room->a_steps);
    if (!self->packs_a) {
        self->a = a->data + a->offset;
        return;
    }
    self->a = room->a;
    IN_SET(bt_pack_strips)
    (a->data + a->offset + self->now.rows.begin, room->a_steps, rows, depth, room->a);
    list_places(&(matrix_axis){{1, 0, STRIP_ROWS * depth}, {STRIP_ROWS, 1}}, (interval){0, rows},
                room->a_rows);
    list_places(&(matrix_axis){{STRIP_ROWS}}, (interval){0, depth}, room->a_steps);
}

static void prepare_b(const multiplier *self, strip *next) {
    const matrix *b = &self->whole->b;
    const product_block *now = &self->now;
    const float *corner = b->data + b->offset + now->columns.begin * b->columns.strides[0];
    next->b = self->room->b;
    next->b_step = PANEL;
    next->b_panel = PANEL * next->depth;
    if (!self->packs_b) {
        next->b_step = b->rows.strides[0];
        next->b = corner + now->depth.begin * next->b_step;
        next->b_panel = PANEL;
    } else if (is_contiguous(&b->columns)) {
        list_places(&b->rows, now->depth, self->room->b_rows);
        IN_SET(bt_pack_rows)(corner, self->room->b_rows, next->depth, next->columns, self->room->b);
    } else {
        IN_SET(bt_pack_columns)
        (corner + now->depth.begin, b->columns.strides[0], next->depth, next->columns,
         self->room->b);
    }
}

static interval block_from(int64_t begin, int64_t size, interval all) {
    return (interval){begin, min_of(begin + size, all.end)};
}

/* Lists the runs of memory in a block of a matrix that is contiguous along one axis. */
static lookahead runs_of(const multiplier *self, const matrix *whole, interval rows,
                         interval columns, const float **runs) {
    bool by_rows = is_contiguous(&whole->columns);
    interval across = by_rows ? rows : columns;
    interval along = by_rows ? columns : rows;
    int64_t *places = self->room->b_rows;
    list_places(by_rows ? &whole->rows : &whole->columns, across, places);
    for (int64_t i = 0; i < length_of(across); i++) {
        runs[i] = whole->data + whole->offset + places[i] + along.begin;
    }
    return (lookahead){runs, length_of(across), length_of(along)};
}

/* What will be packed for the block after this one. */
static void list_coming(const multiplier *self, lookahead *a, lookahead *b) {
    bool wraps = self->now.columns.end == self->all.columns.end;
    interval columns = block_from(wraps ? self->all.columns.begin : self->now.columns.end,
                                  self->columns_at_once, self->all.columns);
    interval depth = wraps ? block_from(self->now.depth.end, self->depth_at_once, self->all.depth)
                           : self->now.depth;
    *a = *b = (lookahead){self->room->next_b};
    if (self->fetches_b && length_of(depth) > 0) {
        *b = runs_of(self, &self->whole->b, depth, columns, self->room->next_b);
    }
    if (self->fetches_a && self->packs_a && wraps && length_of(depth) > 0) {
        *a = runs_of(self, &self->whole->a, self->now.rows, depth, self->room->next_a);
    }
}

static inline void fetch_run(const multiplier *self, strip *next, const float *run,
                             int64_t length) {
    int64_t count = min_of(divide_up(length, LINE_FLOATS), MAX_LINES_AHEAD - next->ahead_count);
    const float **lines = self->room->lines + next->ahead_count;
    for (int64_t i = 0; i < count; i++) {
        lines[i] = run + i * LINE_FLOATS;
    }
    next->ahead_count += count;
}

/* Gives a strip its share of what is coming. */
static void fetch_share(const multiplier *self, strip *next, lookahead *coming, int64_t rows_left) {
    int64_t count = coming->count == 0 ? 0 : divide_up(coming->count * next->rows, rows_left);
    for (; count > 0; count--, coming->count--) {
        fetch_run(self, next, *coming->runs++, coming->length);
    }
}

/* An a that is read in place is fetched a strip ahead. */
static void fetch_rows_of_a(const multiplier *self, strip *next, int64_t first) {
    for (int64_t i = first; i < min_of(first + STRIP_ROWS, length_of(self->now.rows)); i++) {
        fetch_run(self, next, self->a + self->room->a_rows[i] + self->now.depth.begin, next->depth);
    }
}

static void finish_pending(multiplier *self, float *values) {
    if (length_of(self->pending) > 0) {
        bt_run_epilogue(self->whole->epilogue_of, values, self->pending.begin,
                        length_of(self->pending));
    }
    self->pending = (interval){0};
}

/* Rows that adjoin go through the epilogue together. */
static void finish_strip(multiplier *self, const strip *done, const int64_t *firsts) {
    float *c = self->whole->c.data;
    float *values = self->room->results;
    for (int64_t i = 0; i < done->rows; i++) {
        if (firsts[i] != self->pending.end || length_of(self->pending) >= EPILOGUE_ELEMENTS) {
            finish_pending(self, c != NULL ? c + self->pending.begin : values);
        }
        if (length_of(self->pending) == 0) {
            self->pending.begin = firsts[i];
            values = done->c[i];
        }
        self->pending.end = firsts[i] + done->columns;
    }
    if (c == NULL) {
        finish_pending(self, values);
    }
}

/* A sum of no terms. */
static void fill_strip(const strip *next) {
    for (int64_t i = 0; i < next->rows && !next->accumulates; i++) {
        for (int64_t j = 0; j < next->columns; j++) {
            next->c[i][j] = next->bias == NULL ? 0 : next->bias[j];
        }
    }
}

static void run_strip(multiplier *self, strip *next, int64_t row) {
    const matrix *c = &self->whole->c;
    bool finishes = self->whole->epilogue_of != NULL && self->now.depth.end == self->all.depth.end;
    int64_t firsts[STRIP_ROWS];
    for (int64_t i = 0; i < next->rows; i++) {
        firsts[i] = c->offset + self->room->c_rows[row + i] + self->now.columns.begin;
        next->a[i] = self->a + self->room->a_rows[row + i];
        next->c[i] =
            c->data != NULL ? c->data + firsts[i] : self->room->results + i * next->columns;
        for (int t = 0; finishes && t < self->stream_count; t++) {
            fetch_run(self, next, self->streams[t] + firsts[i], next->columns);
        }
    }
    if (next->depth > 0) {
        IN_SET(bt_multiply_strip)(next);
    } else {
        fill_strip(next);
    }
    if (finishes) {
        finish_strip(self, next, firsts);
    }
}

static void multiply_block(multiplier *self) {
    const product *whole = self->whole;
    bool is_first = self->now.depth.begin == self->all.depth.begin;
    strip next = {.columns = length_of(self->now.columns),
                  .depth = length_of(self->now.depth),
                  .steps = self->room->a_steps,
                  .c_panel = PANEL,
                  .ahead = self->room->lines,
                  .bias = whole->bias == NULL ? NULL : whole->bias + self->now.columns.begin,
                  .accumulates = whole->accumulates || !is_first};
    if (next.depth > 0) {
        prepare_b(self, &next);
    }
    lookahead coming_a;
    lookahead coming_b;
    list_coming(self, &coming_a, &coming_b);
    int64_t rows = length_of(self->now.rows);
    for (int64_t row = 0; row < rows; row += next.rows) {
        next.rows = strip_rows(rows - row);
        next.ahead_count = 0;
        if (self->fetches_a && !self->packs_a) {
            fetch_rows_of_a(self, &next, row + next.rows);
        }
        fetch_share(self, &next, &coming_a, rows - row);
        fetch_share(self, &next, &coming_b, rows - row);
        run_strip(self, &next, row);
    }
    if (whole->c.data != NULL) {
        finish_pending(self, whole->c.data + self->pending.begin);
    }
}

static void multiply_rows(multiplier *self) {
    const product_block *all = &self->all;
    product_block *now = &self->now;
    list_places(&self->whole->a.rows, now->rows, self->room->a_rows);
    list_places(&self->whole->c.rows, now->rows, self->room->c_rows);
    now->depth.end = all->depth.begin;
    do {
        now->depth = block_from(now->depth.end, self->depth_at_once, all->depth);
        prepare_a(self);
        for (int64_t j = all->columns.begin; j < all->columns.end; j += self->columns_at_once) {
            now->columns = block_from(j, self->columns_at_once, all->columns);
            multiply_block(self);
        }
    } while (now->depth.end < all->depth.end);
}

void IN_SET(bt_multiply)(const product *whole, product_block block, void *workspace) {
    multiplier self = {whole, block, workspace};
    choose_blocks(&self);
    list_streams(&self);
    for (int64_t i = block.rows.begin; i < block.rows.end; i += self.rows_at_once) {
        self.now.rows = block_from(i, self.rows_at_once, block.rows);
        multiply_rows(&self);
    }
}
