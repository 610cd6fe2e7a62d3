/* The cost model: what an op or a copy takes on a device, from a few measured rates. */
#ifndef BERTH_CORE_MEASURE_COST_MODEL_H
#define BERTH_CORE_MEASURE_COST_MODEL_H

#include "core/graph/graph.h"

/* Each kind of op has its own rates, and so do these two, which are unlike the rest of theirs. */
enum { WORK_DEPTHWISE = OP_COUNT, WORK_TRANSCENDENTAL, WORK_KINDS };

/* An op's time is a sum of these amounts, each at its own rate. A product of m x k by k x n has
 * them all, since a kernel packs or fetches each matrix at a cost of its own. Any other op has only
 * the first two. */
enum {
    AMOUNT_FIXED,
    AMOUNT_BYTES, /* For a product, those of its m x n result. */
    AMOUNT_LEFT,  /* m x k */
    AMOUNT_RIGHT, /* k x n */
    AMOUNT_FLOPS,
    AMOUNT_COUNT
};

/* The sizes at which memory is timed: in a core's cache, in a shared one, and in neither. */
enum { MEMORY_LEVELS = 3 };
extern const double bt_memory_level_bytes[MEMORY_LEVELS];

/* What an op asks of any device. */
typedef struct {
    int kind;
    double amounts[AMOUNT_COUNT];
    double fetched[MEMORY_LEVELS]; /* Its bytes, by how long ago they were last touched. */
} op_work;

/* Plain data, so that it can be cached. All is in seconds, or in seconds for each unit. */
typedef struct cost_model {
    double open;
    double compile; /* One kernel, once the driver has cached it. */
    double launch;  /* Of a dispatch in a replayed segment. */
    double idle;    /* What the device's timings give for a dispatch that does nothing. */
    double wait;    /* A round trip to an idle queue. */
    double upload;
    double download;
    double memory[MEMORY_LEVELS];
    double rates[WORK_KINDS][AMOUNT_COUNT];
    int64_t is_host; /* Whether the host reaches its memory with no copy. */
} cost_model;

/* A typical device of a kind, for choices that must not depend on timing. */
cost_model bt_nominal_costs(berth_device_kind kind);

/* An op's work, as if all its operands had just been used. `saving` is its kernel's. */
op_work bt_op_work(const operation *op, double saving);

/* Moves a share of an op's bytes to where they are if `distance` bytes were touched since. */
void bt_work_add_distance(op_work *work, double bytes, double distance);

/* Whether arithmetic, and not memory, is what limits such work. */
static inline bool is_product(const op_work *work) {
    return work->amounts[AMOUNT_FLOPS] > 0;
}

/* What a product loses to bytes that are not in the nearest cache. */
double bt_stall_seconds(const cost_model *costs, const op_work *work);

/* Without its launch. */
double bt_work_seconds(const cost_model *costs, const op_work *work);

/* Sets one kind's rates to those that best explain the times of some work, none being negative. */
void bt_fit_rates(double rates[AMOUNT_COUNT], const op_work *work, const double *seconds,
                  size_t count);

#endif
