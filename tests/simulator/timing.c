/* The made-up devices, and a roofline with the flaws of real ones. Every figure here is invented,
 * and none may be shared with the cost model that is tested against them. */
#include "simulator/timing.h"

#include <math.h>

#define GIGABYTES(count) (UINT64_C(1000000000) * (count))

const sim_profile sim_discrete = {
    .name = "Simulated discrete GPU",
    .kind = BERTH_DEVICE_DISCRETE_GPU,
    .flops = 5e12,
    .memory_rate = 400e9,
    .memory_bytes = GIGABYTES(8),
    .link_rate = 12e9,
    .launch_seconds = 10e-6,
    .wait_seconds = 50e-6,
    .open_seconds = 0.05,
};

const sim_profile sim_integrated = {
    .name = "Simulated integrated GPU",
    .kind = BERTH_DEVICE_INTEGRATED_GPU,
    .flops = 0.4e12,
    .memory_rate = 30e9,
    .memory_bytes = GIGABYTES(2),
    .link_rate = 30e9,
    .launch_seconds = 20e-6,
    .wait_seconds = 100e-6,
    .open_seconds = 0.05,
};

const sim_profile sim_external = {
    .name = "Simulated external GPU",
    .kind = BERTH_DEVICE_DISCRETE_GPU,
    .flops = 5e12,
    .memory_rate = 400e9,
    .memory_bytes = GIGABYTES(8),
    .link_rate = 2.5e9,
    .launch_seconds = 100e-6,
    .wait_seconds = 500e-6,
    .open_seconds = 0.05,
};

const sim_profile sim_cpu = {
    .name = "Simulated CPU",
    .kind = BERTH_DEVICE_CPU,
    .flops = 0.12e12,
    .memory_rate = 20e9,
    .memory_bytes = GIGABYTES(16),
    .link_rate = 20e9,
    .launch_seconds = 0.3e-6,
};

/* The shares of the peaks that a large op reaches. */
static const double memory_efficiency = 0.8;
static const double ordinary_efficiency = 0.25;
static const double product_efficiency[OP_COUNT] = {
    [OP_MATMUL] = 0.7,           [OP_BATCHED_MATMUL] = 0.7,   [OP_CONV] = 0.6,
    [OP_CONV_INPUT_GRAD] = 0.55, [OP_CONV_KERNEL_GRAD] = 0.5,
};

/* A faster device is a wider one: 5 TFLOP/s needs 100,000 elements to come near its best. */
static const double elements_per_flops = 2e-8;

/* How much of the device an op keeps busy, from 0 to 1. */
static double occupancy(const sim_profile *profile, const operation *op) {
    double elements = 1;
    for (int i = 0; i < op->input_count; i++) {
        elements = fmax(elements, (double)type_count(&op->inputs[i]));
    }
    for (int i = 0; i < op->output_count; i++) {
        elements = fmax(elements, (double)type_count(&op->outputs[i]));
    }
    return sqrt(elements / (elements + profile->flops * elements_per_flops));
}

double sim_op_seconds(const sim_profile *profile, const operation *op) {
    double efficiency = fmax(product_efficiency[op->kind], ordinary_efficiency);
    double computing = bt_operation_flops(op) / (profile->flops * efficiency);
    double moving = bt_operation_bytes(op) / (profile->memory_rate * memory_efficiency);
    return fmax(computing, moving) / occupancy(profile, op);
}

double sim_copy_seconds(const sim_profile *profile, int64_t bytes, bool crosses_link) {
    return (double)bytes / (crosses_link ? profile->link_rate : profile->memory_rate);
}
