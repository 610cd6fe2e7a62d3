/* Submits recorded segments in bursts, and samples the times of their ops. */
#include <math.h>

#include "base/numbers.h"
#include "core/device/context.h"

/* Enough to see a step settle after its warm-up. */
enum { TRACED_RUNS = 16 };

berth_status bt_segment_collect(device *owner) {
    ledger *book = &owner->context->ledger;
    while (owner->sampled != NULL) {
        segment *self = owner->sampled;
        owner->sampled = self->next_sampled;
        self->awaiting_timings = false;
        TRY(owner->backend->read_timings(owner->handle, self->handle, self->seconds,
                                         &owner->context->error));
        self->run_seconds = 0;
        for (size_t i = 0; i < self->op_count; i++) {
            bt_ledger_add_sample(book, self->first_row + i, self->seconds[i],
                                 self->timed_first_run);
            self->run_seconds += self->seconds[i];
        }
    }
    return BERTH_OK;
}

static int burst_length(const segment *self, int64_t steps) {
    if (!(self->run_seconds > 0)) {
        return 1;
    }
    double most = SUBMISSION_SECONDS / self->run_seconds;
    return (int)clamp_to(most < MAX_REPEATS ? (int64_t)most : MAX_REPEATS, 1, steps);
}

/* Lays a timed run's ops end to end. A device's clock is not the host's, and its ops may overlap,
 * so they are shrunk if they would not fit. */
static void trace_ops(const segment *self, const berth_event *run) {
    ledger *book = &self->device->context->ledger;
    double scale = self->run_seconds > run->seconds ? run->seconds / self->run_seconds : 1;
    berth_event event = {BERTH_EVENT_OP, .device = run->device, .start = run->start,
                         .warm_up = run->warm_up};
    for (size_t i = 0; i < self->op_count; i++) {
        const berth_op_record *op = &book->ops.items[self->first_row + i].record;
        event.name = op->name;
        event.detail = op->kernel;
        event.seconds = fmin(self->seconds[i] * scale, run->start + run->seconds - event.start);
        bt_trace_add(&book->trace, event);
        event.start += event.seconds;
    }
}

/* Waits for the latest submission, which began at `start`, and records it. */
static berth_status trace_submission(const segment *self, double start, int repeats, bool timed) {
    berth_context *context = self->device->context;
    TRY(bt_device_wait(self->device));
    const berth_op_record *first = &context->ledger.ops.items[self->first_row].record;
    berth_event run = {.kind = BERTH_EVENT_STEPS,
                       .name = first->program,
                       .device = first->device,
                       .detail = "",
                       .start = start,
                       .seconds = bt_context_now(context) - start,
                       .runs = repeats,
                       .warm_up = timed && self->timed_first_run};
    if (timed) {
        trace_ops(self, &run);
    }
    bt_trace_add(&context->ledger.trace, run);
    return BERTH_OK;
}

berth_status bt_segment_end_trace(segment *self) {
    self->is_tracing = false;
    return trace_submission(self, self->trace_start, 1, self->next_sample == self->runs * 2 - 1);
}

/* Samples are taken at runs 0, 1, 3, 7 and so on, or as soon after as the last has been read. */
static berth_status submit(segment *self, int64_t *steps) {
    device *owner = self->device;
    ledger *book = &owner->context->ledger;
    ticket number = 0;
    TRY(bt_device_next_ticket(owner, &number));
    bool tracing = book->trace.on;
    double start = tracing ? bt_context_now(owner->context) : 0;
    bool timed = !self->awaiting_timings &&
                 (self->runs >= self->next_sample || self->generation != book->generation ||
                  (tracing && self->runs < TRACED_RUNS));
    int repeats = timed ? 1 : burst_length(self, *steps);
    TRY(bt_device_issued(owner, owner->backend->submit(owner->handle, self->handle, repeats, timed,
                                                       number, &owner->context->error)));
    for (size_t i = 0; i < self->op_count; i++) {
        book->ops.items[self->first_row + i].record.runs += repeats;
    }
    book->dispatches += self->dispatches * repeats;
    if (timed) {
        self->awaiting_timings = true;
        self->timed_first_run = self->runs == 0;
        self->next_sample = self->runs * 2 + 1;
        self->generation = book->generation;
        self->next_sampled = owner->sampled;
        owner->sampled = self;
        if (!owner->capabilities.device_timestamps && !owner->capabilities.host_memory) {
            book->host_waits += self->dispatches;
        }
    }
    self->runs += repeats;
    *steps -= repeats;
    if (tracing && self->overlaps && !owner->capabilities.host_memory) {
        self->is_tracing = true;
        self->trace_start = start;
    } else if (tracing) {
        return trace_submission(self, start, repeats, timed);
    }
    return owner->capabilities.host_memory ? bt_device_wait(owner) : BERTH_OK;
}

berth_status bt_segment_run(segment *self, int64_t steps) {
    while (steps > 0) {
        TRY(submit(self, &steps));
    }
    return BERTH_OK;
}
