/* Runs one op's kernels through the vtable, with no program around them. */
#include "core/auto/autotune/testbed.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/random.h"

/* Long against a wait for the device, which takes up to half a millisecond on an external one. */
static const double window_seconds = 0.005;

/* A kernel takes a microsecond at the least. */
enum { MAX_WINDOW_RUNS = 5000 };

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

static berth_status run(const testbed *bed, contender *self, int64_t runs) {
    device *place = bed->device;
    double start = bt_context_now(place->context);
    for (int64_t left = runs; left > 0; left -= MAX_REPEATS) {
        ticket number = 0;
        TRY(bt_device_next_ticket(place, &number));
        TRY(bt_device_issued(place, place->backend->submit(place->handle, self->segment,
                                                           (int)min_of(left, MAX_REPEATS), false,
                                                           number, &place->context->error)));
    }
    TRY(bt_device_wait(place));
    self->seconds = (bt_context_now(place->context) - start) / (double)runs;
    return BERTH_OK;
}

static berth_status compile(const testbed *bed, contender *self) {
    device *place = bed->device;
    bt_error *error = &place->context->error;
    TRY(place->backend->choose_kernel(place->handle, bed->op, self->candidate, &self->kernel,
                                      error));
    if (self->kernel.scratch_bytes > place->capabilities.max_buffer_bytes) {
        return FAIL(error, BERTH_ERROR_MEMORY, "its scratch memory does not fit one buffer");
    }
    if (self->kernel.scratch_bytes > 0) {
        TRY(bt_block_create(place, self->kernel.scratch_bytes, &self->scratch));
    }
    bound_operation bound = {bed->op, .outputs = {span_of(bed->output)},
                             .scratch = span_of(self->scratch), .candidate = self->candidate};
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
berth_status bt_contender_open(const testbed *bed, int candidate, contender *self, double *error) {
    *self = (contender){candidate};
    TRY(compile(bed, self));
    TRY(bt_device_clear(bed->device, span_of(bed->output)));
    TRY(self->scratch == NULL ? BERTH_OK : bt_device_clear(bed->device, span_of(self->scratch)));
    TRY(run(bed, self, 1));
    float *result = candidate == 0 ? bed->expected : bed->actual;
    TRY(copy(bed, bed->output, COPY_TO_HOST, result));
    *error = relative_distance(result, bed->expected, type_count(&bed->op->outputs[0]));
    return BERTH_OK;
}

void bt_contender_close(const testbed *bed, contender *self) {
    if (self->segment != NULL) {
        bt_device_settle(bed->device);
        bed->device->backend->destroy_segment(bed->device->handle, self->segment);
    }
    bt_block_release(self->scratch);
    *self = (contender){0};
}

/* The last time may have been mostly a driver's compiling or a wait, and then the window grows. */
berth_status bt_contender_time(const testbed *bed, contender *self) {
    int64_t runs = 0;
    do {
        double fitting = fmin(ceil(window_seconds / self->seconds), MAX_WINDOW_RUNS);
        runs = max_of((int64_t)fitting, runs + 1);
        TRY(run(bed, self, runs));
    } while (runs < MAX_WINDOW_RUNS && (double)runs * self->seconds < window_seconds / 2);
    return BERTH_OK;
}
