/* Turns ops into amounts of work, and amounts into times. */
#include "core/measure/cost_model.h"

#include <math.h>

#include "core/graph/descriptor.h"

const double bt_memory_level_bytes[MEMORY_LEVELS] = {0x1p20, 0x1p23, 0x1.8p26};

/* A mid-range device of each kind, at the share of its peak that portable kernels reach. */
static const struct {
    double flops;
    double memory;
    double link;
    double launch;
    double wait;
    double open;
} typical[] = {
    [BERTH_DEVICE_CPU] = {200e9, 20e9, 10e9, 0.5e-6, 0, 0},
    [BERTH_DEVICE_DISCRETE_GPU] = {3e12, 300e9, 10e9, 10e-6, 50e-6, 0.1},
    [BERTH_DEVICE_INTEGRATED_GPU] = {300e9, 25e9, 10e9, 20e-6, 100e-6, 0.1},
    [BERTH_DEVICE_ACCELERATOR] = {300e9, 25e9, 10e9, 20e-6, 100e-6, 0.1}, /* Taken as integrated. */
    [BERTH_DEVICE_SOFTWARE] = {3e9, 2e9, 5e9, 20e-6, 50e-6, 0.1},
};

cost_model bt_nominal_costs(berth_device_kind kind) {
    cost_model costs = {.open = typical[kind].open,
                        .launch = typical[kind].launch,
                        .wait = typical[kind].wait,
                        .upload = 1 / typical[kind].link,
                        .download = 1 / typical[kind].link,
                        .is_host = kind == BERTH_DEVICE_CPU};
    for (int work = 0; work < WORK_KINDS; work++) {
        costs.rates[work][AMOUNT_BYTES] = 1 / typical[kind].memory;
        costs.rates[work][AMOUNT_RIGHT] = 1 / typical[kind].memory;
        costs.rates[work][AMOUNT_FLOPS] = 1 / typical[kind].flops;
    }
    return costs;
}

/* Whether its arithmetic, and not its memory, is what takes the time. */
static bool is_transcendental(const operation *op) {
    enum { EXPONENTIAL_COST = 16 };
    formula code;
    bool is_function = op->kind == OP_UNARY || op->kind == OP_UNARY_GRAD || op->kind == OP_BINARY;
    return is_function && bt_operation_formula(op, &code) &&
           bt_formula_cost(&code) >= EXPONENTIAL_COST;
}

op_work bt_op_work(const operation *op, double saving) {
    const op_descriptor *descriptor = bt_op_descriptor(op->kind);
    double bytes = bt_operation_bytes(op);
    op_kind kind = descriptor->rated_as != 0 ? descriptor->rated_as : op->kind;
    op_work work = {(int)kind, {[AMOUNT_FIXED] = 1, [AMOUNT_BYTES] = bytes}, {bytes}};
    if (is_transcendental(op)) {
        work.kind = WORK_TRANSCENDENTAL;
    }
    if (descriptor->serial_products != NULL) {
        work.amounts[AMOUNT_FIXED] = (double)descriptor->serial_products(op);
        work.amounts[AMOUNT_FLOPS] = bt_operation_flops(op);
    }
    if (descriptor->product == NULL) {
        return work;
    }
    matmul_sizes size = descriptor->product(op);
    if (size.m == 0) {
        work.kind = WORK_DEPTHWISE;
        return work;
    }
    double cell_bytes = (double)bt_stack_layout(op).count * sizeof(float);
    work.amounts[AMOUNT_BYTES] = (double)size.m * (double)size.n * cell_bytes;
    work.amounts[AMOUNT_LEFT] = (double)size.m * (double)size.k * cell_bytes * (1 - saving);
    work.amounts[AMOUNT_RIGHT] = (double)size.k * (double)size.n * cell_bytes;
    work.amounts[AMOUNT_FLOPS] = bt_operation_flops(op) * (1 - saving);
    return work;
}

/* Between two levels, the bytes are shared by the logarithm of the distance. */
void bt_work_add_distance(op_work *work, double bytes, double distance) {
    const double *sizes = bt_memory_level_bytes;
    bytes = fmin(bytes, work->fetched[0]);
    int level = distance > sizes[1] ? 1 : 0;
    double share =
        log(fmax(distance, sizes[0]) / sizes[level]) / log(sizes[level + 1] / sizes[level]);
    work->fetched[0] -= bytes;
    work->fetched[level] += bytes * (1 - fmin(share, 1));
    work->fetched[level + 1] += bytes * fmin(share, 1);
}

double bt_stall_seconds(const cost_model *costs, const op_work *work) {
    double seconds = 0;
    for (int level = 1; level < MEMORY_LEVELS; level++) {
        seconds += work->fetched[level] * fmax(costs->memory[level] - costs->memory[0], 0);
    }
    return seconds;
}

/* A product stops to pack its operands. A loop's fetches overlap its arithmetic. */
double bt_work_seconds(const cost_model *costs, const op_work *work) {
    const double *rates = costs->rates[work->kind];
    double fixed = rates[AMOUNT_FIXED] * work->amounts[AMOUNT_FIXED];
    double seconds = 0;
    for (int amount = AMOUNT_BYTES; amount < AMOUNT_COUNT; amount++) {
        seconds += rates[amount] * work->amounts[amount];
    }
    if (is_product(work)) {
        return fixed + seconds + bt_stall_seconds(costs, work);
    }
    double fetching = 0;
    for (int level = 1; level < MEMORY_LEVELS; level++) {
        fetching += work->fetched[level] * costs->memory[level];
    }
    return fixed + fmax(seconds, fetching);
}

/* Least squares of the relative errors, by descending one coordinate at a time. */
void bt_fit_rates(double rates[AMOUNT_COUNT], const op_work *work, const double *seconds,
                  size_t count) {
    enum { SWEEPS = 500 };
    for (int amount = 0; amount < AMOUNT_COUNT; amount++) {
        rates[amount] = 0;
    }
    for (int turn = 0; turn < SWEEPS * AMOUNT_COUNT; turn++) {
        int amount = AMOUNT_COUNT - 1 - turn % AMOUNT_COUNT;
        double slope = 0;
        double curvature = 0;
        for (size_t i = 0; i < count; i++) {
            double explained = 0;
            for (int other = 0; other < AMOUNT_COUNT; other++) {
                explained += rates[other] * work[i].amounts[other] / seconds[i];
            }
            double part = work[i].amounts[amount] / seconds[i];
            slope += part * (1 - explained);
            curvature += part * part;
        }
        rates[amount] = curvature > 0 ? fmax(rates[amount] + slope / curvature, 0) : 0;
    }
}
