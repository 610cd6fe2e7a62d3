/* Made-up devices behind the backends' vtable, which keep virtual time. They let tests and
 * benchmarks place work on GPUs that the machine lacks, and plant faults in them. */
#ifndef BERTH_TESTS_SIMULATOR_SIMULATOR_H
#define BERTH_TESTS_SIMULATOR_SIMULATOR_H

#include "berth/context.h"

/* Other work holds up the first op of `count` submissions in a row, by once, twice and three
 * times `seconds` in turn. */
typedef struct {
    int64_t first; /* Counted from 1. */
    int64_t count;
    double seconds;
} sim_stall;

typedef struct {
    const char *name;
    berth_device_kind kind;
    bool fails_to_open;
    double flops;       /* A second, at the peak. */
    double memory_rate; /* Bytes a second. */
    uint64_t memory_bytes;
    double link_rate; /* Bytes a second; for shared memory use memory_rate. */
    double launch_seconds;
    double wait_seconds;
    double open_seconds;
    const char *card;
    uint64_t unsupported; /* A bit for each op_kind, declined by choose_kernel with a reason. */
    uint64_t wrong;       /* A bit for each op_kind whose float results are off by 1%. */
    int64_t free_bytes;   /* If above 0, what other programs leave of its memory. */
    int64_t fail_after;   /* If above 0, that submission loses the device. */
    sim_stall stall;
} sim_profile;

extern const sim_profile sim_discrete;
extern const sim_profile sim_integrated;
extern const sim_profile sim_external;
extern const sim_profile sim_cpu;

enum { MAX_SIM_GPUS = 4 };

typedef struct {
    const sim_profile *cpu; /* NULL keeps the real CPU backend. */
    sim_profile gpus[MAX_SIM_GPUS];
    size_t gpu_count;
    /* Real results by the reference kernels, or else only times: then nothing is stored on a
     * simulated device, and all that is read from one is zeros. */
    bool computes;
} sim_machine;

typedef struct simulation simulation;

/* Makes the machine's devices, "sim:0" and so on, the only GPUs of a context that has loaded no
 * driver yet, and gives it a virtual clock. With a simulated CPU only simulated work moves that
 * clock; with the real one it also runs whenever the host is outside the simulator.
 * The profiles are copied, but not their strings. The result is NULL if memory ran out. */
simulation *sim_attach(berth_context *context, const sim_machine *machine);

/* After the context is destroyed. */
void sim_destroy(simulation *self);

#endif
