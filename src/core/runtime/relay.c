/* Feeds several devices at once. Each has its stages in a fixed order, so results do not depend on
 * timing; only the host's turns between the devices do.
 *
 * The host queues all that it can without blocking, then runs one stage of a device that works
 * inside the call, as the CPU does. It waits only when there is nothing of either kind.
 */
#include "core/runtime/relay.h"

#include <math.h>

/* How long it waits for one thing when another may end first: short against a bucket's copy. */
static const double glance_seconds = 50e-6;

/* One device's stages. */
typedef struct {
    device *device;
    stage *first;
    stage *next;
    stage *end;
    ticket awaited; /* The earliest that held something up in this round, or 0. */
} track;

typedef struct {
    berth_program *program;
    berth_context *context;
    track tracks[MAX_REPLICAS];
    size_t track_count;
    bool times_copies;
    bool moved;                /* Whether anything happened in this round. */
    size_t unfinished;         /* The buckets that have not arrived. */
    staging_buffer *in_flight; /* The first that is travelling, or NULL. */
    size_t glances;
    double wait_start; /* NaN unless it is waiting; and then what for. */
    const char *wait_cause;
} relay;

static device *stage_device(const stage *next) {
    return next->ops.device != NULL ? next->ops.device : next->carrier;
}

static track *track_of(relay *self, const device *wanted) {
    track *found = self->tracks;
    while (found->device != wanted) {
        found++;
    }
    return found;
}

/* Clears `ready` unless the device has reached the ticket. */
static berth_status require(relay *self, device *owner, ticket number, bool *ready) {
    if (number == 0 || number <= owner->completed) {
        return BERTH_OK;
    }
    track *own = track_of(self, owner);
    if (own->awaited == 0 || number < own->awaited) {
        TRY(bt_device_poll(owner, number, 0));
        own->awaited = owner->completed < number ? number : own->awaited;
        self->moved |= owner->completed >= number;
    }
    *ready &= owner->completed >= number;
    return BERTH_OK;
}

/* The ticket after which a stage's copies can be queued without blocking. */
static ticket room_for(const track *own, const stage *next) {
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

static bool is_timed(const relay *self, const stage *next) {
    return self->context->ledger.trace.on ||
           (next->staging_buffer != NULL &&
            (self->times_copies || next->carrier->capabilities.host_memory));
}

static berth_status check_stage(relay *self, const track *own, bool *ready) {
    const stage *next = own->next;
    const staging_buffer *load = next->staging_buffer;
    *ready = load == NULL || !next->receives || load->state == BUCKET_ARRIVED;
    for (size_t replica = 0; load != NULL && !next->receives && replica < MAX_REPLICAS; replica++) {
        TRY(require(self, load->taken[replica].device, load->taken[replica].number, ready));
    }
    ticket number = is_timed(self, next) ? own->device->submitted : room_for(own, next);
    return *ready ? require(self, own->device, number, ready) : BERTH_OK;
}

static void end_wait(relay *self) {
    if (!isnan(self->wait_start)) {
        bt_trace_phase(self->context, self->wait_start, "wait for %s", self->wait_cause);
        self->wait_start = NAN;
    }
}

static berth_status run_stage(relay *self, track *own) {
    stage *next = own->next++;
    staging_buffer *load = next->staging_buffer;
    self->moved = true;
    end_wait(self);
    if (load == NULL) {
        return bt_segment_run(&next->ops, 1);
    }
    TRY(bt_copy_bucket(self->program, next, is_timed(self, next)));
    if (next->receives) {
        load->taken[own - self->tracks] = (queue_mark){own->device, next->end};
    } else {
        load->state = BUCKET_LOADING;
    }
    return BERTH_OK;
}

/* Runs up to `most` of a device's stages. */
static berth_status advance_track(relay *self, track *own, size_t most) {
    for (size_t done = 0; done < most; done++) {
        bool ready = true;
        if (own->next > own->first && own->next[-1].ops.is_tracing) {
            TRY(require(self, own->device, own->device->submitted, &ready));
            TRY(ready ? bt_segment_end_trace(&own->next[-1].ops) : BERTH_OK);
        }
        if (!ready || own->next == own->end) {
            return BERTH_OK;
        }
        TRY(check_stage(self, own, &ready));
        if (!ready) {
            return BERTH_OK;
        }
        TRY(run_stage(self, own));
    }
    return BERTH_OK;
}

static void set_state(relay *self, staging_buffer *load, bucket_state state) {
    load->state = state;
    self->unfinished -= state == BUCKET_ARRIVED;
    self->moved = true;
}

static berth_status look_for_arrival(relay *self, staging_buffer *load, bool waits) {
    const berth_ranks *ranks = self->program->plan.placement.device_group.ranks;
    bool done = false;
    TRY(bt_ranks_finish(ranks, self->context, load->request, waits, &done));
    if (done) {
        set_state(self, load, BUCKET_ARRIVED);
    } else if (self->in_flight == NULL) {
        self->in_flight = load;
    }
    return BERTH_OK;
}

static berth_status advance_buckets(relay *self) {
    const berth_ranks *ranks = self->program->plan.placement.device_group.ranks;
    bool has_turn = true;
    for (size_t i = 0; i < self->program->plan.bucket_count; i++) {
        staging_buffer *load = &self->program->staging_buffers[i];
        berth_collective collective = load->bucket->collective;
        bool loaded = load->state == BUCKET_LOADING;
        TRY(loaded && load->sending->move_count > 0
                ? require(self, load->bucket->from, load->sending->end, &loaded)
                : BERTH_OK);
        if (loaded) {
            set_state(self, load, collective != 0 ? BUCKET_LOADED : BUCKET_ARRIVED);
        }
        if (load->state == BUCKET_LOADED && has_turn) {
            TRY(bt_ranks_start(ranks, self->context, collective, load->data,
                               (size_t)load->bucket->bytes, &load->request));
            set_state(self, load, BUCKET_TRAVELLING);
        }
        TRY(load->state == BUCKET_TRAVELLING ? look_for_arrival(self, load, false) : BERTH_OK);
        has_turn &= collective == 0 || load->state >= BUCKET_TRAVELLING;
    }
    return BERTH_OK;
}

static void begin_wait(relay *self, const char *cause) {
    if (isnan(self->wait_start)) {
        self->wait_start = bt_context_now(self->context);
        self->context->ledger.host_waits++;
    }
    self->wait_cause = cause;
}

static berth_status wait_for_any(relay *self) {
    const track *awaited[MAX_REPLICAS];
    size_t count = 0;
    for (size_t t = 0; t < self->track_count; t++) {
        awaited[count] = &self->tracks[t];
        count += self->tracks[t].awaited > 0;
    }
    staging_buffer *load = self->in_flight;
    if (count > 0) {
        const track *own = awaited[self->glances++ % count];
        begin_wait(self, own->device->info.id);
        return bt_device_poll(own->device, own->awaited,
                              count == 1 && load == NULL ? INFINITY : glance_seconds);
    }
    if (load == NULL) {
        return FAIL(&self->context->error, BERTH_ERROR_DEVICE,
                    "the devices of %s wait for each other; this is a fault in Berth",
                    self->program->plan.graph->name);
    }
    begin_wait(self, "the other ranks");
    double start = bt_context_now(self->context);
    TRY(look_for_arrival(self, load, true));
    load->waited += bt_context_now(self->context) - start;
    return BERTH_OK;
}

static berth_status take_round(relay *self) {
    self->moved = false;
    self->in_flight = NULL;
    for (size_t t = 0; t < self->track_count; t++) {
        self->tracks[t].awaited = 0;
    }
    TRY(advance_buckets(self));
    for (size_t t = 0; t < self->track_count; t++) {
        track *own = &self->tracks[t];
        TRY(own->device->capabilities.host_memory ? BERTH_OK : advance_track(self, own, SIZE_MAX));
    }
    for (size_t t = 0; t < self->track_count && !self->moved; t++) {
        track *own = &self->tracks[t];
        TRY(own->device->capabilities.host_memory ? advance_track(self, own, 1) : BERTH_OK);
    }
    return BERTH_OK;
}

static bool is_finished(const relay *self) {
    bool finished = self->unfinished == 0;
    for (size_t t = 0; t < self->track_count; t++) {
        const track *own = &self->tracks[t];
        finished &= own->next == own->end && !own->end[-1].ops.is_tracing;
    }
    return finished;
}

static void find_tracks(relay *self) {
    for (size_t s = 0; s < self->program->stage_count; s++) {
        stage *next = &self->program->stages[s];
        if (s == 0 || stage_device(next) != stage_device(next - 1)) {
            self->tracks[self->track_count++] = (track){stage_device(next), next, next};
        }
        self->tracks[self->track_count - 1].end = next + 1;
    }
}

berth_status bt_relay_run(berth_program *program) {
    relay self = {program, program->context, .times_copies = program->runs >= program->next_sample,
                  .unfinished = program->plan.bucket_count, .wait_start = NAN};
    find_tracks(&self);
    for (size_t i = 0; i < program->plan.bucket_count; i++) {
        program->staging_buffers[i].state = BUCKET_EMPTY;
        program->staging_buffers[i].waited = 0;
    }
    while (!is_finished(&self)) {
        TRY(take_round(&self));
        TRY(self.moved || is_finished(&self) ? BERTH_OK : wait_for_any(&self));
    }
    end_wait(&self);
    bt_account_buckets(program);
    program->next_sample = self.times_copies ? program->runs * 2 + 1 : program->next_sample;
    program->runs++;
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
