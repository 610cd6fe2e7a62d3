/* A phase of a recurrence: for each block of units, its products and then its cells, while the sums
 * are in cache. Samples that are masked take no part in a product. */
#include "backends/cpu/vector/cells.h"

enum {
    MAX_SAMPLES = 8 * STRIP_ROWS, /* That pass over a piece of the kernel while it is near. */
    PIECE_DEPTH = 256
};

typedef struct {
    float sums[MAX_SAMPLES * SUM_ROW];
    int64_t steps[PIECE_DEPTH];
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
    const recurrence *size = &job->size;
    const float *kernel = job->task->inputs[RECURRENT_KERNEL];
    float *packed = packed_at(job, units, first);
    for (int64_t k = 0; k < size->units; k++) {
        int64_t column = 0;
        for (int64_t gate = first; gate < first + count; gate++) {
            const float *row = kernel + (k * size->gates + gate) * size->units;
            for (int64_t unit = units.begin; unit < units.end; unit += LANES, column += LANES) {
                int64_t lanes = units.end - unit;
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
                           int64_t column, int64_t k) {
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
        IN_SET(bt_multiply_strip)(next);
    }
}

/* Every other step takes the kernel from its end, which is what the cache still holds. */
static int64_t zigzag(int64_t turn, int64_t index, int64_t count) {
    return (turn & 1) != 0 ? count - 1 - index : index;
}

static void multiply(const cell_block *block, const step_product *whole, const buffers *room) {
    strip next = {.steps = room->steps, .b_step = PANEL};
    int64_t panels = divide_up(whole->columns, PANEL);
    for (int64_t panel = 0; panel < panels; panel++) {
        for (int64_t k = 0; k < whole->depth; k += PIECE_DEPTH) {
            multiply_piece(block, whole, &next, zigzag(block->turn, panel, panels) * PANEL, k);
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
    int64_t products = 0;
    for (int64_t gate = gates.first; gate < gates.end; gate += gates.together, products++) {
        next.left = left + gate * size->units;
        next.right = packed_at(job, block->units, gate);
        next.sums = room->sums + products * block->width;
        multiply(block, &next, room);
    }
    return products;
}

/* Some samples at a step, parted by its mask. */
typedef struct {
    cell_block taken;
    cell_block masked;
    int64_t samples[MAX_SAMPLES];
} parted_step;

static void part_samples(parted_step *self, cell_block step, interval samples) {
    const recurrent_job *job = step.job;
    const recurrence *size = &job->size;
    const float *mask = job->task->inputs[size->mask];
    bool is_step = step.turn >= 0 && step.turn < size->steps;
    int64_t turn = is_step ? step.turn : 0;
    step.time = recurrence_time(size, job->is_gradient ? size->steps - 1 - turn : turn);
    int64_t taken = 0;
    int64_t masked = 0;
    for (int64_t sample = samples.begin; is_step && sample < samples.end; sample++) {
        bool takes = mask == NULL || mask[sample * size->steps + step.time] != 0;
        self->samples[takes ? taken++ : MAX_SAMPLES - ++masked] = sample;
    }
    self->taken = self->masked = step;
    self->taken.samples = self->samples;
    self->taken.count = taken;
    self->masked.samples = self->samples + MAX_SAMPLES - masked;
    self->masked.count = step.is_second ? 0 : masked;
}

static const cell_block *on_units(cell_block *self, interval units) {
    self->units = units;
    self->width = round_up(length_of(units), LANES);
    return self;
}

static void run_phase(cell_block step, interval samples, interval blocks, buffers *room) {
    const recurrence *size = &step.job->size;
    bool lags = step.job->is_gradient && !step.is_second;
    parted_step now;
    parted_step before;
    part_samples(&now, step, samples);
    if (lags) {
        step.turn--;
        part_samples(&before, step, samples);
    }
    for (int64_t i = 0; i < length_of(blocks); i++) {
        interval units = units_of(size, blocks.begin + zigzag(step.turn, i, length_of(blocks)));
        int64_t products = multiply_gates(on_units(lags ? &before.taken : &now.taken, units), room);
        if (lags) {
            IN_SET(bt_cells_collect)(&before.taken, products);
        }
        IN_SET(bt_cells_step)(on_units(&now.taken, units));
        IN_SET(bt_cells_skip)(on_units(&now.masked, units));
    }
}

static void begin(cell_block step, interval samples, interval blocks) {
    for (int64_t sample = samples.begin; sample < samples.end; sample++) {
        step.samples = &sample;
        step.count = 1;
        for (int64_t block = blocks.begin; block < blocks.end; block++) {
            IN_SET(bt_cells_begin)(on_units(&step, units_of(&step.job->size, block)));
        }
    }
}

void IN_SET(bt_recur)(const recurrent_job *job, int64_t phase, interval samples, interval blocks,
                      void *workspace) {
    const recurrence *size = &job->size;
    buffers *room = workspace;
    cell_block step = {job, .sums = room->sums};
    if (phase == 0) {
        begin(step, samples, blocks);
        return;
    }
    int64_t depth = min_of(size->units * (job->is_gradient ? size->gates : 1), PIECE_DEPTH);
    for (int64_t k = 0; k < depth; k++) {
        room->steps[k] = k;
    }
    step.turn = (phase - 1) / phases_a_step(size);
    step.is_second = (phase - 1) % phases_a_step(size) == 1;
    int64_t groups = divide_up(length_of(samples), MAX_SAMPLES);
    for (int64_t group = 0; group < groups; group++) {
        interval own = part_of(length_of(samples), 1, groups, group);
        run_phase(step, (interval){samples.begin + own.begin, samples.begin + own.end}, blocks,
                  room);
    }
}
