/* Turns ops into dispatches of the shared kernels. It is a pure function of the ops and of a
 * device's limits, so Vulkan and OpenCL make the same choices and know nothing of ops. */
#ifndef BERTH_BACKENDS_GPU_DISPATCH_H
#define BERTH_BACKENDS_GPU_DISPATCH_H

#include "backends/gpu/formula_code.h"
#include "backends/gpu/quirks.h"

/* The files in shaders/kernels/. */
#define KERNEL_LIST(X) \
    X(GEMM, gemm) \
    X(GEMM_SERIAL, gemm_serial) \
    X(WINOGRAD_OPERANDS, winograd_operands) \
    X(WINOGRAD_RESULT, winograd_result) \
    X(DIRECT, direct) \
    X(DIRECT_GRADIENT, direct_gradient) \
    X(NARROW, narrow) \
    X(SCAN, scan) \
    X(SORT, sort) \
    X(TAKE, take) \
    X(SCATTER, scatter) \
    X(COPY, copy) \
    X(MAX_POOL, max_pool) \
    X(RESAMPLE, resample) \
    X(WARP, warp) \
    X(LAYER_NORM, layer_norm) \
    X(RECURRENT, recurrent) \
    X(RECURRENT_GRADIENT, recurrent_gradient) \
    X(DRAW, draw) \
    X(TASKS, tasks) \
    X(TASKS_SUBGROUPS, tasks_subgroups)

#define KERNEL_ENUMERATOR(NAME, name) KERNEL_##NAME,
typedef enum { KERNEL_LIST(KERNEL_ENUMERATOR) KERNEL_COUNT } gpu_kernel;

const char *bt_gpu_kernel_name(gpu_kernel kernel);

static inline bool is_tasks_kernel(gpu_kernel kernel) {
    return kernel == KERNEL_TASKS || kernel == KERNEL_TASKS_SUBGROUPS;
}

enum { MAX_CONSTANTS = 15, MAX_BINDINGS = 8, MAX_PARAMETER_BYTES = 128 };

/* The least that the kernels need. Vulkan guarantees both. */
enum { MIN_GROUP_THREADS = 128, MIN_SHARED_BYTES = 16384 };

/* One compiled form of a kernel. Constant 0 is the number of threads in a group. */
typedef struct {
    gpu_kernel kernel;
    uint32_t constants[MAX_CONSTANTS];
    formula_code formulas;
} gpu_variant;

bool bt_gpu_same_variant(const gpu_variant *a, const gpu_variant *b);
uint64_t bt_gpu_hash_variant(uint64_t seed, const gpu_variant *variant);

typedef struct {
    buffer_span span;
    bool written;
} gpu_binding;

typedef struct {
    size_t parameter_bytes;
    gpu_binding bindings[MAX_BINDINGS];
    gpu_variant variant;
    uint32_t parameters[MAX_PARAMETER_BYTES / sizeof(uint32_t)];
    int binding_count;
    uint32_t groups[3];
    bool needs_barrier;     /* Whether it conflicts with a dispatch since the last barrier. */
    bool begins_submission; /* The first dispatch does, and others where a run is long. */
    bool reads_table;       /* Whether its last binding is a part of the schedule's table. */
} gpu_dispatch;

/* The part of a dispatch's time that is put down to one op. */
typedef struct {
    size_t dispatch;
    size_t op;
    double fraction;
} time_share;

/* All that a backend needs to record a segment. */
typedef struct {
    size_t op_count;
    LIST(gpu_dispatch) dispatches;
    LIST(uint32_t) table; /* Unless it is empty, the backend puts it in a buffer of its own. */
    LIST(time_share) shares;
} gpu_schedule;

typedef struct {
    int64_t max_threads;
    int64_t max_shared_bytes;
    int64_t max_groups; /* Along each axis. */
    int64_t max_binding_bytes;
    int64_t compute_units;
    bool is_serial; /* A CPU's driver, which runs a group's threads one after another. */
    bool subgroups; /* Whether threads can swap values within full subgroups. */
    uint32_t workarounds;
    int forced_tile; /* From test_switches, or the self-test. */
    gpu_family forced_family;
    double planned_flops; /* A second, by which submissions are cut; or 0 to leave them whole. */
} gpu_limits;

static inline bool uses_subgroups(const gpu_limits *limits) {
    return limits->subgroups && (limits->workarounds & NO_SUBGROUPS) == 0;
}

static inline int64_t group_limit(const gpu_limits *limits) {
    return (limits->workarounds & SMALL_GROUPS) != 0 ? MIN_GROUP_THREADS : limits->max_threads;
}

/* Holds a driver's limits to what the kernels' 32-bit indices allow, plans a speed for that kind of
 * device, and applies the switches. */
gpu_limits bt_gpu_limits(gpu_limits reported, berth_device_kind kind,
                         const test_switches *switches);

/* The matrix tiles that there are, for tests that force each in turn. */
int bt_gpu_tile_count(void);

berth_status bt_gpu_choose_kernel(const gpu_limits *limits, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error);

/* Fills in a zeroed schedule, which must be freed whether or not this succeeds. */
berth_status bt_gpu_lower(const gpu_limits *limits, const bound_operation *ops, size_t count,
                          gpu_schedule *schedule, bt_error *error);
void bt_gpu_free_schedule(gpu_schedule *schedule);

/* These write a dispatch's part of the table. The first gives it its last binding, which the second
 * lengthens by some words, or by zeros if those are NULL. Each returns false if there is no memory.
 */
bool bt_gpu_begin_table(gpu_schedule *schedule, gpu_dispatch *dispatch);
bool bt_gpu_extend_table(gpu_schedule *schedule, gpu_dispatch *dispatch, const void *words,
                         size_t count);

/* Points the dispatches that read the table at the buffer which holds it. */
void bt_gpu_bind_table(gpu_schedule *schedule, void *buffer);

void bt_gpu_share_times(const gpu_schedule *schedule, const double *dispatch_seconds,
                        double *op_seconds);

bool bt_gpu_bindings_conflict(const gpu_binding *a, const gpu_binding *b);
void bt_gpu_place_barriers(gpu_dispatch *dispatches, size_t count);

#endif
