/* Runs one op's kernels through the vtable, with no program around them. */
#include "core/auto/autotune/testbed.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/random.h"

/* A window is long against a wait for the device, which takes up to half a millisecond on an
 * external one. A kernel takes a microsecond at the least. */
static const timing_rule window_rule = {
    .most_windows = 1, .least_runs = 1, .most_runs = 5000, .window_seconds = 0.005};

static buffer_span span_of(const memory_block *block) {
    return block == NULL ? (buffer_span){0} : (buffer_span){block->buffer, 0, block->bytes};
}

static berth_status copy(const testbed *self, const memory_block *block, copy_direction direction,
                         float *values) {
    endpoint near = {self->device, span_of(block)};
    endpoint far = host_endpoint(values, block->bytes);
    transfer move = direction == COPY_TO_HOST ? (transfer){near, far} : (transfer){far, near};
    TRY(bt_transfer_register(self->device->context, "a search's operand", &move));
    return bt_transfer_run(self->device->context, &move, 1);
}

/* Values of either sign, so that a lost term shows, and of a size that makes the sums about 1, so
 * that a function after them does not saturate. */
static void make_up(const operation *op, int input, float *values) {
    double terms = bt_operation_flops(op) / 2 / (double)type_count(&op->outputs[0]);
    float size = (float)(sqrt(3) / pow(fmax(terms, 1), 0.25));
    random_block drawn = {0};
    int64_t count = type_count(&op->inputs[input]);
    for (int64_t i = 0; i < count; i++) {
        if (i % 4 == 0) {
            drawn = random_philox((random_block){{(uint32_t)(i / 4), (uint32_t)input}}, 0);
        }
        values[i] = size * ((float)drawn.word[i % 4] * 0x1p-31F - 1);
    }
}

berth_status bt_testbed_open(testbed *self, device *place, const operation *op) {
    *self = (testbed){place, op};
    int64_t largest = type_bytes(&op->outputs[0]);
    TRY(bt_block_create(place, largest, &self->output));
    for (int i = 0; i < op->input_count; i++) {
        TRY(bt_block_create(place, type_bytes(&op->inputs[i]), &self->inputs[i]));
        largest = max_of(largest, self->inputs[i]->bytes);
    }
    self->expected = malloc((size_t)self->output->bytes);
    self->actual = malloc((size_t)largest);
    if (self->expected == NULL || self->actual == NULL) {
        return FAIL_MEMORY(&place->context->error);
    }
    for (int i = 0; i < op->input_count; i++) {
        make_up(op, i, self->actual);
        TRY(copy(self, self->inputs[i], COPY_TO_DEVICE, self->actual));
    }
    return BERTH_OK;
}

void bt_testbed_close(testbed *self) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        bt_block_release(self->inputs[i]);
    }
    bt_block_release(self->output);
    free(self->expected);
    free(self->actual);
}

static berth_status run(void *subject, int64_t runs) {
    const kernel_candidate *self = subject;
    device *place = self->device;
    for (int64_t left = runs; left > 0; left -= MAX_REPEATS) {
        ticket number = 0;
        TRY(bt_device_next_ticket(place, &number));
        TRY(bt_device_issued(place, place->backend->submit(place->handle, self->segment,
                                                           (int)min_of(left, MAX_REPEATS), false,
                                                           number, &place->context->error)));
    }
    return bt_device_wait(place);
}

static berth_status compile(const testbed *bed, kernel_candidate *self) {
    device *place = bed->device;
    bt_error *error = &place->context->error;
    TRY(place->backend->choose_kernel(place->handle, bed->op, self->number, &self->kernel, error));
    if (self->kernel.scratch_bytes > place->capabilities.max_buffer_bytes) {
        return FAIL(error, BERTH_ERROR_MEMORY, "its scratch memory does not fit one buffer");
    }
    if (self->kernel.scratch_bytes > 0) {
        TRY(bt_block_create(place, self->kernel.scratch_bytes, &self->scratch));
    }
    bound_operation bound = {bed->op, .outputs = {span_of(bed->output)},
                             .scratch = span_of(self->scratch), .candidate = self->number};
    for (int i = 0; i < bed->op->input_count; i++) {
        bound.inputs[i] = span_of(bed->inputs[i]);
    }
    int64_t dispatches = 0;
    return place->backend->create_segment(place->handle, &bound, 1, &self->segment, &dispatches,
                                          error);
}

static double relative_distance(const float *actual, const float *expected, int64_t count) {
    double distance = 0;
    double size = 0;
    for (int64_t i = 0; i < count; i++) {
        double difference = (double)actual[i] - expected[i];
        distance += difference * difference;
        size += (double)expected[i] * expected[i];
    }
    return isfinite(distance) ? (distance == 0 ? 0 : sqrt(distance / size)) : NAN;
}

/* Memory is cleared first, or what an earlier kernel left there could pass for this one's work. */
berth_status bt_kernel_candidate_open(const testbed *bed, int candidate, kernel_candidate *self,
                                      double *error) {
    *self = (kernel_candidate){bed->device, candidate};
    TRY(compile(bed, self));
    TRY(bt_device_clear(bed->device, span_of(bed->output)));
    TRY(self->scratch == NULL ? BERTH_OK : bt_device_clear(bed->device, span_of(self->scratch)));
    TRY(run(self, 1));
    float *result = candidate == 0 ? bed->expected : bed->actual;
    TRY(copy(bed, bed->output, COPY_TO_HOST, result));
    *error = relative_distance(result, bed->expected, type_count(&bed->op->outputs[0]));
    return BERTH_OK;
}

void bt_kernel_candidate_close(kernel_candidate *self) {
    if (self->segment != NULL) {
        bt_device_settle(self->device);
        self->device->backend->destroy_segment(self->device->handle, self->segment);
    }
    bt_block_release(self->scratch);
    *self = (kernel_candidate){0};
}

berth_status bt_kernel_candidate_time(kernel_candidate *self, time_samples *times) {
    timer clock = {self->device->context, run, self, self->seconds};
    TRY(bt_time(&clock, window_rule, times));
    self->seconds = bt_least_time(*times);
    return BERTH_OK;
}
