/* A phase of a recurrence: for each block of units, its products and then its cells, while the sums
 * are in cache. Samples that are masked take no part in a product. */
#include "backends/cpu/vector/cells.h"

/* The samples that pass over a piece of the kernel while it is near. */
enum { MAX_SAMPLES = 8 * STRIP_ROWS };

/* The runs of units that a cell reads and writes in the op's operands, at most. */
enum { MAX_RUNS = 12 };

typedef struct {
    float sums[MAX_SAMPLES * SUM_ROW];

    /* The cache lines that the cells will need, which are fetched while the products run. */
    const float *lines[MAX_SAMPLES * MAX_RUNS * UNIT_BLOCK / LINE_FLOATS];
    int64_t line_count;
    int64_t fetched;
    int64_t lines_a_strip;
} buffers;

_Static_assert(sizeof(buffers) <= VECTOR_WORKSPACE_BYTES, "the workspace is too small");

/* The gates of a phase, and how many of them go into each product. */
typedef struct {
    int64_t first;
    int64_t end;
    int64_t together;
} gate_range;

static gate_range gates_of(const recurrence *size, bool is_second) {
    int64_t first = is_second ? 2 : 0;
    int64_t end = is_second ? size->gates : size->gates + 1 - phases_a_step(size);
    return (gate_range){first, end, size->dropout == NO_RECURRENT_INPUT ? end - first : 1};
}

static interval units_of(const recurrence *size, int64_t block) {
    return (interval){block * UNIT_BLOCK, min_of((block + 1) * UNIT_BLOCK, size->units)};
}

/* The right side of the product that begins at a gate. */
static float *packed_at(const recurrent_job *job, interval units, int64_t gate) {
    return job->packed + (units.begin * job->size.gates + gate * UNIT_BLOCK) * job->size.units;
}

/* Its columns are the units of each gate in turn, made up to whole vectors. */
static void pack_gates(const recurrent_job *job, interval units, int64_t first, int64_t count) {
    enum { ROWS_AHEAD = 4 }; /* Its runs are too short for the core to fetch them unasked. */
    const recurrence *size = &job->size;
    const float *kernel = job->task->inputs[RECURRENT_KERNEL];
    float *packed = packed_at(job, units, first);
    for (int64_t k = 0; k < size->units; k++) {
        int64_t ahead = min_of(ROWS_AHEAD, size->units - 1 - k) * size->gates * size->units;
        int64_t column = 0;
        for (int64_t gate = first; gate < first + count; gate++) {
            const float *row = kernel + (k * size->gates + gate) * size->units;
            for (int64_t unit = units.begin; unit < units.end; unit += LANES, column += LANES) {
                int64_t lanes = units.end - unit;
                __builtin_prefetch(row + ahead + unit);
                store(packed + (column / PANEL * size->units + k) * PANEL + column % PANEL,
                      lanes >= LANES ? load(row + unit) : load_first(row + unit, lanes));
            }
        }
    }
}

void IN_SET(bt_pack_recurrence)(const recurrent_job *job, int64_t block) {
    const recurrence *size = &job->size;
    const float *kernel = job->task->inputs[RECURRENT_KERNEL];
    interval units = units_of(size, block);
    for (int phase = 0; phase < phases_a_step(size); phase++) {
        gate_range gates = gates_of(size, phase == 1);
        for (int64_t gate = gates.first; gate < gates.end; gate += gates.together) {
            if (!job->is_gradient) {
                pack_gates(job, units, gate, gates.together);
                continue;
            }
            IN_SET(bt_pack_columns)
            (kernel + (units.begin * size->gates + gate) * size->units, size->gates * size->units,
             gates.together * size->units, length_of(units), packed_at(job, units, gate));
        }
    }
}

/* The left side has a row for each of a block's samples. */
typedef struct {
    const float *left;
    int64_t pitch;
    const float *right;
    int64_t depth;
    int64_t columns;
    float *sums;
} step_product;

static void multiply_piece(const cell_block *block, const step_product *whole, strip *next,
                           int64_t column, int64_t k, buffers *room) {
    next->columns = min_of(PANEL, whole->columns - column);
    next->depth = min_of(PIECE_DEPTH, whole->depth - k);
    next->b = whole->right + column * whole->depth + k * PANEL;
    next->accumulates = k > 0;
    for (int64_t row = 0; row < block->count; row += next->rows) {
        next->rows = strip_rows(block->count - row);
        for (int64_t i = 0; i < next->rows; i++) {
            next->a[i] = whole->left + block->samples[row + i] * whole->pitch + k;
            next->c[i] = whole->sums + (row + i) * SUM_ROW + column;
        }
        next->ahead = room->lines + room->fetched;
        next->ahead_count = min_of(room->lines_a_strip, room->line_count - room->fetched);
        room->fetched += next->ahead_count;
        IN_SET(bt_multiply_strip)(next);
    }
}

/* Every other step takes the kernel from its end, which is what the cache still holds. */
static int64_t zigzag(int64_t turn, int64_t index, int64_t count) {
    return (turn & 1) != 0 ? count - 1 - index : index;
}

static void multiply(const cell_block *block, const step_product *whole, buffers *room) {
    strip next = {.steps = block->job->steps, .b_step = PANEL};
    int64_t panels = divide_up(whole->columns, PANEL);
    for (int64_t panel = 0; panel < panels; panel++) {
        for (int64_t k = 0; k < whole->depth; k += PIECE_DEPTH) {
            multiply_piece(block, whole, &next, zigzag(block->turn, panel, panels) * PANEL, k,
                           room);
        }
    }
}

/* Returns the number of products. A gradient's left side is the step's dq. */
static int64_t multiply_gates(const cell_block *block, buffers *room) {
    const recurrent_job *job = block->job;
    const recurrence *size = &job->size;
    gate_range gates = gates_of(size, block->is_second);
    step_product next = {.depth = size->units, .columns = block->width};
    const float *left = NULL;
    if (job->is_gradient) {
        int output = size->cell == BERTH_CELL_GRU ? RECURRENT_GRAD_DQ : RECURRENT_GRAD_DX;
        left = (const float *)job->task->outputs[output] + block->time * size->gates * size->units;
        next.pitch = size->steps * size->gates * size->units;
        next.depth *= gates.together;
    } else {
        left = factors_of(job, block->turn, 0);
        next.pitch = factor_row_floats(size);
        next.columns *= gates.together;
    }
    int64_t strips = divide_up(block->count, STRIP_ROWS) * divide_up(next.columns, PANEL) *
                     divide_up(next.depth, PIECE_DEPTH) *
                     (size->dropout == NO_RECURRENT_INPUT ? 1 : gates.end - gates.first);
    room->lines_a_strip = room->line_count / max_of(strips, 1) + 1;
    int64_t products = 0;
    for (int64_t gate = gates.first; gate < gates.end; gate += gates.together, products++) {
        next.left = left + gate * size->units;
        next.right = packed_at(job, block->units, gate);
        next.sums = room->sums + products * block->width;
        multiply(block, &next, room);
    }
    return products;
}

static void list_operand(const cell_block *block, const float *operand, int64_t runs,
                         buffers *room) {
    const recurrence size = block->job->size;
    int64_t length = length_of(block->units);
    int64_t pitch = runs * size.units;
    if (length == size.units) {
        length = pitch;
        runs = 1;
    }
    const float **next = room->lines + room->line_count;
    int64_t lines = divide_up(length, LINE_FLOATS);
    for (int64_t i = 0; operand != NULL && i < block->count; i++) {
        const float *run =
            operand + (block->samples[i] * size.steps + block->time) * pitch + block->units.begin;
        for (int64_t r = 0; r < runs; r++, run += size.units, next += lines) {
            for (int64_t line = 0; line < lines; line++) {
                next[line] = run + line * LINE_FLOATS;
            }
        }
    }
    room->line_count = next - room->lines;
}

static void list_lines(const cell_block *block, buffers *room) {
    const recurrent_job *job = block->job;
    const recurrence *size = &job->size;
    const cpu_task *task = job->task;
    room->line_count = room->fetched = 0;
    if (job->is_far && !block->is_second) {
        list_operand(block, task->inputs[0], job->is_gradient ? size->planes : size->gates, room);
        list_operand(block, task->inputs[size->dsequence], 1, room);
        list_operand(block, task->outputs[0], job->is_gradient ? size->gates : 1, room);
        list_operand(block, task->outputs[2], job->is_gradient ? size->gates : size->planes, room);
    }
}

/* Those of some samples that take a step, and those that its mask leaves out. */
typedef struct {
    cell_block taken;
    cell_block masked;
    int64_t samples[MAX_SAMPLES];
} parted_step;

/* A turn before the first or after the last has no samples. */
INLINE void part_samples(parted_step *self, const recurrent_job *job, int64_t turn, bool is_second,
                         interval samples, const float *sums) {
    const recurrence *size = &job->size;
    const float *mask = job->task->inputs[size->mask];
    bool is_step = turn >= 0 && turn < size->steps;
    int64_t time =
        is_step ? recurrence_time(size, job->is_gradient ? size->steps - 1 - turn : turn) : 0;
    int64_t taken = 0;
    int64_t masked = 0;
    for (int64_t sample = samples.begin; is_step && sample < samples.end; sample++) {
        bool takes = mask == NULL || mask[sample * size->steps + time] != 0;
        self->samples[takes ? taken++ : MAX_SAMPLES - ++masked] = sample;
    }
    self->taken = (cell_block){job, turn, time, is_second, self->samples, taken, sums};
    self->masked = (cell_block){job,    turn, time, is_second, self->samples + MAX_SAMPLES - masked,
                                masked, sums};
}

static const cell_block *on_units(cell_block *self, interval units) {
    self->units = units;
    self->width = round_up(length_of(units), LANES);
    return self;
}

static void run_phase(const recurrent_job *job, int64_t phase, interval samples, interval blocks,
                      buffers *room) {
    const recurrence *size = &job->size;
    int64_t turn = (phase - 1) / phases_a_step(size);
    bool is_second = (phase - 1) % phases_a_step(size) == 1;
    bool lags = job->is_gradient && !is_second;
    parted_step now;
    parted_step before;
    part_samples(&now, job, turn, is_second, samples, room->sums);
    if (lags) {
        part_samples(&before, job, turn - 1, false, samples, room->sums);
    }
    for (int64_t i = 0; i < length_of(blocks); i++) {
        interval units = units_of(size, blocks.begin + zigzag(turn, i, length_of(blocks)));
        list_lines(on_units(&now.taken, units), room);
        int64_t products = multiply_gates(on_units(lags ? &before.taken : &now.taken, units), room);
        if (lags) {
            IN_SET(bt_cells_collect)(&before.taken, products);
        }
        IN_SET(bt_cells_step)(&now.taken);
        if (now.masked.count > 0 && !is_second) {
            IN_SET(bt_cells_skip)(on_units(&now.masked, units));
        }
    }
}

static void begin(const recurrent_job *job, interval samples, interval blocks, const float *sums) {
    for (int64_t sample = samples.begin; sample < samples.end; sample++) {
        cell_block one = {job, .samples = &sample, .count = 1, .sums = sums};
        for (int64_t block = blocks.begin; block < blocks.end; block++) {
            IN_SET(bt_cells_begin)(on_units(&one, units_of(&job->size, block)));
        }
    }
}

void IN_SET(bt_recur)(const recurrent_job *job, int64_t phase, interval samples, interval blocks,
                      void *workspace) {
    buffers *room = workspace;
    if (phase == 0) {
        begin(job, samples, blocks, room->sums);
        return;
    }
    while (length_of(samples) > 0) {
        int64_t left = length_of(samples);
        int64_t count = left <= MAX_SAMPLES ? left : min_of(left / 2, MAX_SAMPLES);
        run_phase(job, phase, (interval){samples.begin, samples.begin + count}, blocks, room);
        samples.begin += count;
    }
}
