/* Shares a recurrence out among the threads. A sum's order depends on the shapes alone. */
#include "backends/cpu/recurrent.h"

#include <stdlib.h>

#include "backends/cpu/kernels.h"
#include "backends/cpu/products/products.h"
#include "core/formula/traced.h"

/* A kernel of up to so many floats stays in a core's own cache from step to step: it is
 * five eighths of the 1 MiB that recent cores have. */
enum { NEAR_KERNEL = 160 << 10 };

/* Operands of more bytes than this are fetched ahead. */
enum { FAR_BYTES = 1 << 20 };

/* With fewer samples than the first, a thread's products wait for that cache. With fewer than the
 * second, they wait for the shared one. Both are estimates. */
enum { FEW_SAMPLES = 4, MANY_SAMPLES = 24 };

/* A part of a cell with few units has more samples, to repay what each phase costs. */
enum { MAX_STRIPS_A_PART = 4 };

typedef struct {
    recurrent_job job;
    int64_t blocks;
    int64_t block_parts; /* If it is over 1, the threads meet after every phase. */
    int64_t sample_parts;
    interval phases;
} shared_recurrence;

static void choose_parts(shared_recurrence *self) {
    const processor *cpu = self->job.task->cpu;
    const recurrence *size = &self->job.size;
    int64_t kernel = size->gates * size->units * size->units;
    bool is_near = kernel <= NEAR_KERNEL;
    double step_work = (double)max_of(size->batch, 2) * (double)kernel;
    int64_t threads = bt_useful_threads(cpu, step_work / (double)phases_a_step(size));
    if (threads > 1 && self->blocks > 1 &&
        size->batch < threads * (is_near ? FEW_SAMPLES : MANY_SAMPLES)) {
        self->block_parts = min_of(self->blocks, threads);
        self->sample_parts = clamp_to(size->batch / FEW_SAMPLES, 1, threads / self->block_parts);
        return;
    }
    threads = bt_useful_threads(cpu, bt_operation_flops(self->job.task->op) / 2);
    /* Small parts keep a step's rows in the nearest cache, and even out a thread that is late. */
    int64_t samples = STRIP_ROWS * clamp_to(UNIT_BLOCK / size->units, 1, MAX_STRIPS_A_PART);
    int64_t parts = is_near ? divide_up(size->batch, samples) : 1;
    self->block_parts = 1;
    self->sample_parts = min_of(round_up(parts, threads), size->batch);
}

static void pack_block(const void *job, int64_t block, const team_member *member) {
    (void)member;
    const recurrent_job *self = job;
    self->task->cpu->vectors->pack_recurrence(self, block);
}

static void run_part(const void *job, int64_t item, const team_member *member) {
    const shared_recurrence *self = job;
    interval samples =
        part_of(self->job.size.batch, 1, self->sample_parts, item % self->sample_parts);
    interval blocks = part_of(self->blocks, 1, self->block_parts, item / self->sample_parts);
    for (int64_t phase = self->phases.begin; phase < self->phases.end; phase++) {
        self->job.task->cpu->vectors->recur(&self->job, phase, samples, blocks, member->workspace);
    }
}

static int64_t packed_floats(const recurrence *size) {
    return divide_up(size->units, UNIT_BLOCK) * packed_block_floats(size);
}

static void recur(const cpu_task *task) {
    const cpu_activation *activations = task->state;
    const recurrence size = bt_recurrence(task->op);
    float *scratch = task->scratch;
    shared_recurrence self = {{task, size, task->op->kind == OP_RECURRENT_GRAD, activations,
                               activations != NULL ? activations + 1 : NULL, scratch,
                               scratch + packed_floats(&size)},
                              divide_up(size.units, UNIT_BLOCK)};
    choose_parts(&self);
    self.job.is_far = bt_operation_bytes(task->op) > FAR_BYTES;
    for (int64_t k = 0; k < PIECE_DEPTH; k++) {
        self.job.steps[k] = k;
    }
    bt_team_run(task->cpu->team, self.blocks, pack_block, &self.job);
    int64_t phases = phase_count(&self.job);
    int64_t at_once = self.block_parts > 1 ? 1 : phases;
    for (int64_t phase = 0; phase < phases; phase += at_once) {
        self.phases = (interval){phase, phase + at_once};
        bt_team_run(task->cpu->team, self.block_parts * self.sample_parts, run_part, &self);
    }
}

static berth_status prepare_activation(const cpu_task *task, const traced_function *function,
                                       cpu_activation *result, bt_error *error) {
    result->function = bt_traced_unary(function);
    if (result->function == UNARY_SIGMOID || result->function == UNARY_TANH) {
        return BERTH_OK;
    }
    formula source;
    bt_traced_formula(function, task->op->attributes.recurrent.keeps_tape, UNIT_BLOCK, &source);
    TRY(bt_routine_create(&source, &result->formula.code, error));
    if (task->cpu->vectors->is_avx && task->inputs[RECURRENT_X] != NULL) {
        bt_routine_assemble(result->formula.code, task->cpu->vectors->lanes);
    }
    return BERTH_OK;
}

static berth_status prepare(cpu_task *task, kernel_choice *choice, bt_error *error) {
    const recurrence size = bt_recurrence(task->op);
    choice->scratch_bytes = packed_floats(&size) * (int64_t)sizeof(float);
    if (task->op->kind == OP_RECURRENT_GRAD) {
        return BERTH_OK;
    }
    choice->scratch_bytes += 2 * size.batch * factor_row_floats(&size) * (int64_t)sizeof(float);
    cpu_activation *activations = task->state = calloc(2, sizeof *activations);
    if (activations == NULL) {
        return FAIL_MEMORY(error);
    }
    const recurrent_attributes *own = &task->op->attributes.recurrent;
    TRY(prepare_activation(task, &own->activation, &activations[0], error));
    return size.gates == 1
               ? BERTH_OK
               : prepare_activation(task, &own->gate_activation, &activations[1], error);
}

static void release(void *state) {
    cpu_activation *activations = state;
    bt_routine_destroy(activations[0].formula.code);
    bt_routine_destroy(activations[1].formula.code);
    free(activations);
}

const cpu_kernel bt_cpu_recurrence = {"packed steps", recur, .prepare = prepare,
                                      .release = release};
