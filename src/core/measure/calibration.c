/* Measures a device: its latencies, its link, its memory, and its rates for each kind of op. Every
 * probe is sized by the ones before it, so that a slow device takes no longer than a fast one. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/measure/knowledge.h"
#include "core/measure/probes.h"
#include "core/measure/stopwatch.h"

/* Long against a clock's grain and a thread's waking, and short enough for some hundred of them. */
static const double probe_seconds = 2.5e-3;

/* A driver keeps what it has compiled, so a slow first time is not what later runs will pay. */
static const double longest_compile_seconds = 0.02;

/* Stands in for a time that is too short for the clock. */
static const double shortest_seconds = 1e-8;

enum { CHAIN_LENGTH = 32, MAX_SAMPLES = 160, MAX_KIND_SAMPLES = 24 };

/* For showing progress. The first few probes go on for as long as the device keeps up. */
enum { USUAL_PROBES = 40 };

typedef struct {
    device *device;
    cost_model *costs;
    probe current;
    stopwatch watch;
    double compile_seconds; /* Over all the ops of all the probes. */
    size_t compiled_ops;
    double usual_seconds; /* The same for the median of their first times, and for the least. */
    double least_seconds;
    op_work work[MAX_SAMPLES];
    double seconds[MAX_SAMPLES];
    size_t sample_count;
    int probe_count;
} calibration;

static double now(const calibration *self) {
    return bt_context_now(self->device->context);
}

static void end_probe(calibration *self) {
    bt_stopwatch_close(&self->watch);
    berth_graph_destroy(self->current.graph);
    self->current = (probe){0};
}

static berth_status begin_probe(calibration *self) {
    berth_context *context = self->device->context;
    end_probe(self);
    double share = self->probe_count++ / (double)USUAL_PROBES;
    TRY(bt_activity_report(&context->activities, fmin(share, 0.99), &context->error));
    return berth_graph_create(context, "probe", &self->current.graph);
}

/* Compiles the probe, and gives the usual time of each of its ops. */
static berth_status time_probe(calibration *self, double seconds[CHAIN_LENGTH]) {
    const computation source = {self->current.graph, self->current.outputs,
                                self->current.output_count};
    double start = now(self);
    TRY(bt_program_compile(source, &(placement){{self->device}}, (compile_options){.unfused = true},
                           &self->watch.program));
    TRY(bt_stopwatch_start(&self->watch, false));
    double started = now(self);
    time_samples times[CHAIN_LENGTH] = {0};
    TRY(bt_stopwatch_time_ops(&self->watch, until_agreed(1), times));
    const plan *layout = &self->watch.program->plan;
    self->compile_seconds += started - start - (now(self) - started) / fmax(times[0].count, 1);
    self->compiled_ops += layout->actions.count;
    for (size_t i = 0; i < layout->actions.count; i++) {
        double idle = self->costs->idle * layout->actions.items[i].kernel.dispatches;
        seconds[i] = fmax(bt_agreed_time(times[i]) - idle, shortest_seconds);
        times[i].count = AGREEING_TIMES;
        self->usual_seconds += bt_median_time(times[i]);
        self->least_seconds += bt_least_time(times[i]);
    }
    return BERTH_OK;
}

/* A probe that the device declines, or that its own memory does not hold, is left out. The host's
 * lack may pass, so it fails the calibration, of which nothing is then cached. */
static berth_status try_probe(calibration *self, double seconds[CHAIN_LENGTH], bool *ran) {
    berth_status status = time_probe(self, seconds);
    *ran = status == BERTH_OK;
    bool refused = status == BERTH_ERROR_UNSUPPORTED ||
                   (status == BERTH_ERROR_MEMORY && !self->costs->is_host);
    return refused && self->device->lost.status == BERTH_OK ? BERTH_OK : status;
}

/* The least time that so many runs take in all. */
static berth_status time_runs(calibration *self, int64_t runs, double *seconds) {
    time_samples times = {0};
    TRY(bt_stopwatch_time(&self->watch, until_agreed(runs), &times));
    *seconds = bt_least_time(times) * (double)runs;
    return BERTH_OK;
}

static berth_status measure_launch(calibration *self) {
    double seconds[CHAIN_LENGTH];
    bool ran = false;
    TRY(begin_probe(self));
    bt_probe_chain(&self->current, CHAIN_LENGTH);
    TRY(try_probe(self, seconds, &ran));
    if (!ran) {
        return BERTH_OK;
    }
    self->costs->idle = bt_median(seconds, CHAIN_LENGTH);
    /* Both times end with one wait, which their difference leaves out. */
    double once = 0;
    double often = 0;
    TRY(time_runs(self, 1, &once));
    int64_t runs = clamp_to((int64_t)(4 * probe_seconds / fmax(once, 1e-6)), 4, 256);
    TRY(time_runs(self, runs, &often));
    self->costs->launch =
        fmax(often - once, shortest_seconds) / (double)((runs - 1) * CHAIN_LENGTH);
    return BERTH_OK;
}

static berth_status run_copies(void *subject, int64_t runs) {
    const transfer *move = subject;
    const device *end = move->to.device != NULL ? move->to.device : move->from.device;
    for (int64_t run = 0; run < runs; run++) {
        TRY(bt_transfer_run(end->context, move, 1));
    }
    return BERTH_OK;
}

static berth_status time_copy(calibration *self, endpoint from, endpoint to, double *seconds) {
    berth_context *context = self->device->context;
    transfer move = {.from = from, .to = to};
    TRY(bt_transfer_register(context, "probe", &move));
    time_samples times = {0};
    TRY(bt_time(&(timer){context, run_copies, &move}, until_agreed(1), &times));
    *seconds = bt_agreed_time(times);
    return BERTH_OK;
}

static berth_status time_copies(calibration *self, const memory_block *block, void *host) {
    cost_model *costs = self->costs;
    double up = 0;
    double down = 0;
    const int64_t least = sizeof(float);
    for (int64_t bytes = least; bytes <= block->bytes && up < probe_seconds; bytes <<= 4) {
        endpoint there = {self->device, {block->buffer, 0, bytes}};
        TRY(time_copy(self, host_endpoint(host, bytes), there, &up));
        TRY(time_copy(self, there, host_endpoint(host, bytes), &down));
        costs->wait = bytes == least ? down : costs->wait;
        costs->upload = fmax(up - costs->wait, shortest_seconds) / (double)bytes;
        costs->download = fmax(down - costs->wait, shortest_seconds) / (double)bytes;
    }
    return BERTH_OK;
}

static berth_status measure_link(calibration *self) {
    enum { LARGEST_COPY_BYTES = 4 << 20 };
    memory_block *block = NULL;
    int64_t bytes = min_of(LARGEST_COPY_BYTES, self->device->capabilities.max_buffer_bytes);
    TRY(bt_block_create(self->device, bytes, &block));
    void *host = calloc((size_t)block->bytes, 1);
    berth_status status =
        host == NULL ? FAIL_MEMORY(&self->device->context->error) : time_copies(self, block, host);
    free(host);
    bt_block_release(block);
    return status;
}

/* A level that would take too long, or does not fit, is taken to be as fast as the one before. */
static berth_status measure_memory(calibration *self) {
    double rate = self->costs->rates[OP_UNARY][AMOUNT_BYTES];
    for (int level = 0; level < MEMORY_LEVELS; level++) {
        double bytes = bt_memory_level_bytes[level];
        double seconds[CHAIN_LENGTH] = {0};
        bool ran = false;
        if (level == 0 || rate * bytes < 8 * probe_seconds) {
            TRY(begin_probe(self));
            bt_probe_memory(&self->current, bytes);
            TRY(try_probe(self, seconds, &ran));
        }
        rate =
            ran ? seconds[0] / bt_operation_bytes(&self->current.graph->nodes.items[0]->op) : rate;
        self->costs->memory[level] = rate;
    }
    return BERTH_OK;
}

static berth_status choose_scale(calibration *self, probe_scale *scale) {
    enum { SMALLEST_SIDE = 64, LARGEST_SIDE = 2048 };
    const double most_flops = 2e10;
    const double most_elements = 0x1p21;
    double rate = self->costs->rates[OP_MATMUL][AMOUNT_FLOPS];
    double seconds[CHAIN_LENGTH] = {0};
    bool ran = true;
    for (int64_t side = SMALLEST_SIDE;
         ran && side <= LARGEST_SIDE && seconds[0] < probe_seconds / 4; side *= 2) {
        TRY(begin_probe(self));
        bt_probe_square(&self->current, side);
        TRY(try_probe(self, seconds, &ran));
        rate = ran ? seconds[0] / (2 * pow((double)side, 3)) : rate;
    }
    /* A loop makes a few passes over a few operands. On a CPU they should stay in its caches. */
    double elements = probe_seconds / (self->costs->memory[1] * 64 * sizeof(float));
    *scale = (probe_scale){fmin(probe_seconds / rate, most_flops),
                           fmin(elements, self->costs->is_host ? 0x1p17 : most_elements)};
    return BERTH_OK;
}

static void add_samples(calibration *self, const double *seconds) {
    const plan *layout = &self->watch.program->plan;
    for (size_t i = 0; i < layout->actions.count && self->sample_count < MAX_SAMPLES; i++) {
        const action *timed = &layout->actions.items[i];
        op_work work = bt_op_work(&timed->node->op, timed->kernel.saving);
        bt_work_add_distance(&work, work.fetched[0], (double)layout->memory_bytes);
        double stall = is_product(&work) ? bt_stall_seconds(self->costs, &work) : 0;
        self->work[self->sample_count] = work;
        self->seconds[self->sample_count++] = fmax(seconds[i] - stall, seconds[i] / 2);
    }
}

static berth_status sample_ops(calibration *self, probe_scale scale) {
    for (size_t index = 0;; index++) {
        TRY(begin_probe(self));
        if (!bt_probe_ops(&self->current, index, scale)) {
            return BERTH_OK;
        }
        double seconds[CHAIN_LENGTH] = {0};
        bool ran = false;
        TRY(try_probe(self, seconds, &ran));
        if (ran) {
            add_samples(self, seconds);
        }
    }
}

/* Returns whether the kind was seen at sizes far enough apart to tell its rates. */
static bool fit_kind(const calibration *self, int kind) {
    op_work work[MAX_KIND_SAMPLES];
    double seconds[MAX_KIND_SAMPLES];
    size_t count = 0;
    bool varied = false;
    for (size_t i = 0; i < self->sample_count && count < MAX_KIND_SAMPLES; i++) {
        if (self->work[i].kind == kind) {
            work[count] = self->work[i];
            varied |= work[count].amounts[AMOUNT_BYTES] != work[0].amounts[AMOUNT_BYTES];
            seconds[count++] = self->seconds[i];
        }
    }
    if (varied) {
        bt_fit_rates(self->costs->rates[kind], work, seconds, count);
    }
    return varied;
}

/* A kind that was not seen costs what adding two tensors does, and keeps its nominal FLOP rate. */
static void fit_kinds(const calibration *self) {
    cost_model *costs = self->costs;
    fit_kind(self, OP_BINARY);
    for (int kind = 0; kind < WORK_KINDS; kind++) {
        if (!fit_kind(self, kind)) {
            costs->rates[kind][AMOUNT_FIXED] = costs->rates[OP_BINARY][AMOUNT_FIXED];
            costs->rates[kind][AMOUNT_BYTES] = costs->rates[OP_BINARY][AMOUNT_BYTES];
        }
    }
}

static berth_status calibrate(calibration *self) {
    cost_model *costs = self->costs;
    *costs = bt_nominal_costs(self->device->info.kind);
    costs->open = self->device->open_seconds;
    costs->is_host = self->device->capabilities.host_memory;
    probe_scale scale = {0};
    TRY(measure_launch(self));
    TRY(measure_link(self));
    TRY(measure_memory(self));
    TRY(choose_scale(self, &scale));
    self->compile_seconds = 0;
    self->compiled_ops = 0;
    TRY(sample_ops(self, scale));
    fit_kinds(self);
    double each = self->compile_seconds / fmax((double)self->compiled_ops, 1);
    costs->compile = fmin(fmax(each, 0), longest_compile_seconds);
    return BERTH_OK;
}

berth_status bt_calibrate(device *self, cost_model *costs, bool *unsteady) {
    calibration *state = calloc(1, sizeof *state);
    if (state == NULL) {
        return FAIL_MEMORY(&self->context->error);
    }
    state->device = self;
    state->costs = costs;
    berth_status status = calibrate(state);
    *unsteady = is_unsteady(state->usual_seconds, state->least_seconds);
    end_probe(state);
    free(state);
    return status;
}
