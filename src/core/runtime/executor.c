/* Runs programs, from the one thread that called Berth.
 *
 * A program's stages stand in queues, each of which has a fixed order, so results do not depend on
 * timing. Devices that work at once have a queue each, and pass buckets to one another. A single
 * device, or several that take turns, have one queue in all.
 *
 * The host submits all that it can without blocking, and then runs one stage that may block: the
 * CPU's, or any that nothing runs beside. It waits only when there is nothing of either kind.
 */
#include "core/runtime/executor.h"

#include <inttypes.h>
#include <math.h>

#include "core/runtime/staging.h"

/* How long it waits for one thing when another may end first: short against a bucket's copy. */
static const double glance_seconds = 50e-6;

typedef struct {
    device *device; /* NULL for the one queue of a program without buckets. */
    stage *first;
    stage *next;
    stage *end;
    ticket awaited; /* The earliest that held something up in this round, or 0. */
} stage_queue;

typedef struct {
    berth_program *program;
    berth_context *context;
    stage_queue queues[MAX_REPLICAS];
    size_t queue_count;
    int64_t repeats; /* Of each stage, in one pass through the queues. */
    bool times_copies;
    bool moved;                /* Whether anything happened in this round. */
    size_t unfinished;         /* The buckets that have not arrived. */
    staging_buffer *in_flight; /* The first that is travelling, or NULL. */
    size_t glances;
    double wait_start; /* NaN unless it is waiting; and then what for. */
    const char *wait_cause;
} executor;

static device *stage_device(const stage *next) {
    return next->ops.device != NULL ? next->ops.device : next->carrier;
}

static bool may_block(const stage_queue *own) {
    return own->device == NULL || own->device->capabilities.host_memory;
}

static stage_queue *queue_of(executor *self, const device *wanted) {
    stage_queue *found = self->queues;
    while (found->device != wanted) {
        found++;
    }
    return found;
}

/* Clears `ready` unless the device has reached the ticket. */
static berth_status require(executor *self, device *owner, ticket number, bool *ready) {
    if (number == 0 || number <= owner->completed) {
        return BERTH_OK;
    }
    stage_queue *own = queue_of(self, owner);
    if (own->awaited == 0 || number < own->awaited) {
        TRY(bt_device_poll(owner, number, 0));
        own->awaited = owner->completed < number ? number : own->awaited;
        self->moved |= owner->completed >= number;
    }
    *ready &= owner->completed >= number;
    return BERTH_OK;
}

/* The ticket after which a stage's copies can be queued without blocking. */
static ticket ticket_to_await(const stage_queue *own, const stage *next) {
    const device *owner = own->device;
    ticket needed = owner->submitted + (next->move_count > 0 ? next->move_count : 1);
    ticket free_at = needed > MAX_TICKETS_IN_FLIGHT ? needed - MAX_TICKETS_IN_FLIGHT : 0;
    int64_t room = owner->capabilities.max_queued_bytes;
    if (room == 0 || next->bytes == 0) {
        return free_at;
    }
    room -= next->bytes;
    if (room < 0) {
        return owner->submitted;
    }
    const stage *earlier = next;
    do {
        earlier = (earlier == own->first ? own->end : earlier) - 1;
        room -= earlier->bytes;
    } while (room >= 0 && earlier != next);
    return room < 0 && earlier->end > free_at ? earlier->end : free_at;
}

static bool is_timed(const executor *self, const stage *next) {
    return self->context->ledger.trace.on ||
           (next->staging_buffer != NULL &&
            (self->times_copies || next->carrier->capabilities.host_memory));
}

static berth_status check_stage(executor *self, const stage_queue *own, bool *ready) {
    const stage *next = own->next;
    const staging_buffer *buffer = next->staging_buffer;
    *ready = buffer == NULL || !next->receives || buffer->state == BUCKET_ARRIVED;
    for (size_t replica = 0; buffer != NULL && !next->receives && replica < MAX_REPLICAS;
         replica++) {
        TRY(require(self, buffer->taken[replica].device, buffer->taken[replica].number, ready));
    }
    ticket number = is_timed(self, next) ? own->device->submitted : ticket_to_await(own, next);
    return *ready ? require(self, own->device, number, ready) : BERTH_OK;
}

static void end_wait(executor *self) {
    if (!isnan(self->wait_start)) {
        bt_trace_phase(self->context, self->wait_start, "wait for %s", self->wait_cause);
        self->wait_start = NAN;
    }
}

static berth_status run_transfers(const executor *self, const stage *next) {
    ledger *book = &self->context->ledger;
    size_t first_event = book->trace.events.count;
    TRY(bt_transfer_run(self->context, next->moves, next->move_count));
    if (self->program->runs == 0) {
        bt_trace_mark_warm_up(&book->trace, first_event);
    }
    return BERTH_OK;
}

static berth_status run_stage(executor *self, stage_queue *own) {
    stage *next = own->next++;
    staging_buffer *buffer = next->staging_buffer;
    self->moved = true;
    end_wait(self);
    if (buffer == NULL) {
        return next->ops.device != NULL ? bt_segment_run(&next->ops, self->repeats)
                                        : run_transfers(self, next);
    }
    TRY(bt_copy_bucket(self->program, next, is_timed(self, next)));
    if (next->receives) {
        buffer->taken[own - self->queues] = (queue_mark){own->device, next->end};
    } else {
        buffer->state = BUCKET_LOADING;
    }
    return BERTH_OK;
}

/* A traced run is recorded when it is seen to end, and so before its device is given more. */
static berth_status end_trace(executor *self, const stage_queue *own, bool *ready) {
    if (own->next == own->first || !own->next[-1].ops.is_tracing) {
        return BERTH_OK;
    }
    segment *last = &own->next[-1].ops;
    TRY(require(self, last->device, last->device->submitted, ready));
    return *ready ? bt_segment_end_trace(last) : BERTH_OK;
}

/* Runs up to `most` of a queue's stages. */
static berth_status advance_queue(executor *self, stage_queue *own, size_t most) {
    bool ready = true;
    for (size_t done = 0; ready && done < most; done++) {
        TRY(end_trace(self, own, &ready));
        ready &= own->next != own->end;
        TRY(ready && own->device != NULL ? check_stage(self, own, &ready) : BERTH_OK);
        TRY(ready ? run_stage(self, own) : BERTH_OK);
    }
    return BERTH_OK;
}

static void set_state(executor *self, staging_buffer *buffer, bucket_state state) {
    buffer->state = state;
    self->unfinished -= state == BUCKET_ARRIVED;
    self->moved = true;
}

static berth_status look_for_arrival(executor *self, staging_buffer *buffer, bool waits) {
    const berth_ranks *ranks = self->program->plan.placement.device_group.ranks;
    bool done = false;
    TRY(bt_ranks_finish(ranks, self->context, buffer->request, waits, &done));
    if (done) {
        set_state(self, buffer, BUCKET_ARRIVED);
    } else if (self->in_flight == NULL) {
        self->in_flight = buffer;
    }
    return BERTH_OK;
}

static berth_status advance_buckets(executor *self) {
    const berth_ranks *ranks = self->program->plan.placement.device_group.ranks;
    bool has_turn = true;
    for (size_t i = 0; i < self->program->plan.bucket_count; i++) {
        staging_buffer *buffer = &self->program->staging_buffers[i];
        berth_collective collective = buffer->bucket->collective;
        bool loaded = buffer->state == BUCKET_LOADING;
        TRY(loaded && buffer->sending->move_count > 0
                ? require(self, buffer->bucket->from, buffer->sending->end, &loaded)
                : BERTH_OK);
        if (loaded) {
            set_state(self, buffer, collective != WITHIN_PROCESS ? BUCKET_LOADED : BUCKET_ARRIVED);
        }
        if (buffer->state == BUCKET_LOADED && has_turn) {
            TRY(bt_ranks_start(ranks, self->context, collective, buffer->data,
                               (size_t)buffer->bucket->bytes, &buffer->request));
            set_state(self, buffer, BUCKET_TRAVELLING);
        }
        TRY(buffer->state == BUCKET_TRAVELLING ? look_for_arrival(self, buffer, false) : BERTH_OK);
        has_turn &= collective == WITHIN_PROCESS || buffer->state >= BUCKET_TRAVELLING;
    }
    return BERTH_OK;
}

static void begin_wait(executor *self, const char *cause) {
    if (isnan(self->wait_start)) {
        self->wait_start = bt_context_now(self->context);
        self->context->ledger.host_waits++;
    }
    self->wait_cause = cause;
}

static berth_status wait_for_any(executor *self) {
    const stage_queue *awaited[MAX_REPLICAS];
    size_t count = 0;
    for (size_t q = 0; q < self->queue_count; q++) {
        awaited[count] = &self->queues[q];
        count += self->queues[q].awaited > 0;
    }
    staging_buffer *buffer = self->in_flight;
    if (count > 0) {
        const stage_queue *own = awaited[self->glances++ % count];
        begin_wait(self, own->device->info.id);
        return bt_device_poll(own->device, own->awaited,
                              count == 1 && buffer == NULL ? INFINITY : glance_seconds);
    }
    if (buffer == NULL) {
        return FAIL(&self->context->error, BERTH_ERROR_DEVICE,
                    "the devices of %s wait for each other; this is a fault in Berth",
                    self->program->plan.graph->name);
    }
    begin_wait(self, "the other ranks");
    double start = bt_context_now(self->context);
    TRY(look_for_arrival(self, buffer, true));
    buffer->waited += bt_context_now(self->context) - start;
    return BERTH_OK;
}

static berth_status take_round(executor *self) {
    self->moved = false;
    self->in_flight = NULL;
    for (size_t q = 0; q < self->queue_count; q++) {
        self->queues[q].awaited = 0;
    }
    TRY(advance_buckets(self));
    for (size_t q = 0; q < self->queue_count; q++) {
        stage_queue *own = &self->queues[q];
        TRY(may_block(own) ? BERTH_OK : advance_queue(self, own, SIZE_MAX));
    }
    for (size_t q = 0; q < self->queue_count && !self->moved; q++) {
        stage_queue *own = &self->queues[q];
        TRY(may_block(own) ? advance_queue(self, own, 1) : BERTH_OK);
    }
    return BERTH_OK;
}

static bool is_finished(const executor *self) {
    bool finished = self->unfinished == 0;
    for (size_t q = 0; q < self->queue_count; q++) {
        const stage_queue *own = &self->queues[q];
        finished &= own->next == own->end && !own->end[-1].ops.is_tracing;
    }
    return finished;
}

static void find_queues(executor *self) {
    const berth_program *program = self->program;
    for (size_t s = 0; s < program->stage_count; s++) {
        stage *next = &program->stages[s];
        device *own = program->plan.bucket_count > 0 ? stage_device(next) : NULL;
        if (s == 0 || own != self->queues[self->queue_count - 1].device) {
            self->queues[self->queue_count++] = (stage_queue){own, next};
        }
        self->queues[self->queue_count - 1].end = next + 1;
    }
}

/* Afterwards some stages may still be under way on devices, but no exchange between ranks. */
static berth_status run_queues(executor *self) {
    berth_program *program = self->program;
    self->times_copies = program->runs >= program->next_sample;
    self->unfinished = program->plan.bucket_count;
    for (size_t q = 0; q < self->queue_count; q++) {
        self->queues[q].next = self->queues[q].first;
    }
    for (size_t i = 0; i < program->plan.bucket_count; i++) {
        program->staging_buffers[i].state = BUCKET_EMPTY;
        program->staging_buffers[i].waited = 0;
    }
    for (self->moved = true; !is_finished(self);) {
        TRY(self->moved ? BERTH_OK : wait_for_any(self));
        TRY(take_round(self));
    }
    end_wait(self);
    bt_account_buckets(program);
    program->next_sample = self->times_copies ? program->runs * 2 + 1 : program->next_sample;
    program->runs += self->repeats;
    return BERTH_OK;
}

berth_status berth_program_run(berth_program *program, int64_t steps) {
    HOLD(CONTEXT_OF(program));
    if (program == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    if (steps < 1) {
        return FAIL_ARGUMENT(&program->context->error, "cannot run %" PRId64 " steps", steps);
    }
    TRY(bt_program_begin_run(program));
    /* With one stage nothing comes between two steps, so they can be queued in bursts. */
    bool bursts = program->stage_count <= 1 && program->plan.bucket_count == 0;
    executor self = {program, program->context, .repeats = bursts ? steps : 1, .wait_start = NAN};
    find_queues(&self);
    for (int64_t step = 0; step < steps; step += self.repeats) {
        TRY(run_queues(&self));
    }
    return BERTH_OK;
}

berth_status berth_program_wait(berth_program *program) {
    HOLD(CONTEXT_OF(program));
    if (program == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    for (size_t i = 0; i < program->stage_count; i++) {
        if (program->stages[i].ops.device != NULL) {
            TRY(bt_device_wait(program->stages[i].ops.device));
        }
    }
    return BERTH_OK;
}

double bt_replica_seconds(const berth_program *program, size_t replica) {
    double seconds = 0;
    for (size_t s = 0; s < program->stage_count; s++) {
        const stage *next = &program->stages[s];
        if (stage_device(next) == program->plan.placement.device_group.devices[replica]) {
            seconds += next->ops.run_seconds + next->seconds;
        }
    }
    return seconds;
}
