/* A rough model of a GPU, by which candidates are ranked until the tuner has timed them. Its
 * constants are estimates for a mid-range card at 1.5 GHz, not measurements. */
#include <math.h>

#include "backends/gpu/products/products.h"

enum {
    /* A compute unit of AMD's starts 64 instructions a cycle, and one of NVIDIA's 64 or 128. */
    UNIT_LANES = 64,
    /* The threads that a unit holds at once if each has 64 to 128 registers. */
    RESIDENT_THREADS = 512,
    /* A thread that is alone starts an instruction this often: every 4 cycles on GCN, and every 1
     * or 2 elsewhere, between waits for its own results. */
    LONE_INSTRUCTION_CYCLES = 3,
    MEMORY_LATENCY_CYCLES = 500,
    /* 3 microseconds, for a dispatch and the barrier after it. */
    LAUNCH_CYCLES = 4500,
    /* A CPU's driver wakes its threads for each dispatch. A core then does about this many of a
     * kernel's instructions a cycle, and moves one float. */
    CPU_LAUNCH_CYCLES = 30000,
    CPU_LANES = 2,
    /* Each thread of a column sum adds about this many partial results in one round trip. */
    TERMS_A_TRIP = 8,
    INSTRUCTIONS_A_TERM = 6
};

/* 400 GB/s shared by 40 units. */
static const double UNIT_FLOATS_A_CYCLE = 1.7;

static double cube(double value) {
    return value * value * value;
}

double bt_gpu_cost(const gpu_limits *limits, dispatch_work work) {
    double units = (double)limits->compute_units;
    if (limits->is_serial) {
        return CPU_LAUNCH_CYCLES +
               (work.threads * work.instructions / CPU_LANES + work.floats) / units;
    }
    double issuing = work.threads * work.instructions / (units * UNIT_LANES);
    double moving = work.floats / (units * UNIT_FLOATS_A_CYCLE);
    double waiting =
        ceil(work.threads / (units * RESIDENT_THREADS)) *
        (work.instructions * LONE_INSTRUCTION_CYCLES + work.round_trips * MEMORY_LATENCY_CYCLES);
    /* The three overlap, though never fully: the longest dominates, and the others still count. */
    return LAUNCH_CYCLES + cbrt(cube(issuing) + cube(moving) + cube(waiting));
}

double bt_gpu_cost_of_splits(const gpu_limits *limits, int64_t splits, int64_t count) {
    if (splits == 1) {
        return 0;
    }
    double terms = (double)splits * (double)count;
    return bt_gpu_cost(limits, (dispatch_work){.threads = terms / TERMS_A_TRIP,
                                               .instructions = TERMS_A_TRIP * INSTRUCTIONS_A_TERM,
                                               .round_trips = 2,
                                               .floats = terms + (double)count});
}
