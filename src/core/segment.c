/* Submits recorded segments in bursts, and samples the times of their ops. */
#include "base/numbers.h"
#include "core/context.h"

/* Windows and amdgpu reset a GPU whose submission runs for 2 s, and a desktop stutters long
 * before that. */
static const double submission_seconds = 0.1;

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
    double fitting = submission_seconds / self->run_seconds;
    return (int)clamp_to(fitting < MAX_REPEATS ? (int64_t)fitting : MAX_REPEATS, 1, steps);
}

/* Samples are taken at runs 0, 1, 3, 7 and so on, or as soon after as the last has been read. */
static berth_status submit(segment *self, int64_t *steps) {
    device *owner = self->device;
    ledger *book = &owner->context->ledger;
    ticket number = 0;
    TRY(bt_device_next_ticket(owner, &number));
    bool timed = !self->awaiting_timings &&
                 (self->runs >= self->next_sample || self->generation != book->generation);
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
            book->host_waits += (int64_t)self->op_count;
        }
    }
    self->runs += repeats;
    *steps -= repeats;
    return owner->capabilities.host_memory ? bt_device_wait(owner) : BERTH_OK;
}

berth_status bt_segment_run(segment *self, int64_t steps) {
    while (steps > 0) {
        TRY(submit(self, &steps));
    }
    return BERTH_OK;
}
