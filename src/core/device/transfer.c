/* Moves data between the host and devices, and enters every move in the ledger. */
#include "core/device/context.h"

/* A copy up to this size is queued behind the device's work, so that one wait serves both. A
 * larger one may block in the backend, so the work is waited for first and not billed to it. */
enum { SMALL_COPY_BYTES = 64 * 1024 };

static bool is_addressable(const endpoint *end) {
    return end->device == NULL || end->device->capabilities.host_memory;
}

static void *host_address(const endpoint *end) {
    return (char *)end->span.buffer + end->span.offset;
}

bool bt_transfer_needs_bounce(const transfer *move) {
    return !is_addressable(&move->from) && !is_addressable(&move->to);
}

static const char *end_name(const endpoint *end) {
    return end->device == NULL ? "host" : end->device->info.id;
}

berth_status bt_transfer_register(berth_context *context, const char *tensor, transfer *move) {
    return bt_ledger_transfer_row(&context->ledger, tensor, end_name(&move->from),
                                  end_name(&move->to), &move->row, &context->error);
}

berth_status bt_transfer_issue(const transfer *move, copy_direction direction) {
    const endpoint *near = direction == COPY_TO_HOST ? &move->from : &move->to;
    const endpoint *far = direction == COPY_TO_HOST ? &move->to : &move->from;
    device *self = near->device;
    ticket number = 0;
    TRY(bt_device_next_ticket(self, &number));
    void *host = is_addressable(far) ? host_address(far) : move->bounce;
    return bt_device_issued(self, self->backend->copy(self->handle, direction, near->span, host,
                                                      number, &self->context->error));
}

/* Runs the copies of one device, and adds the time that they took to `seconds`. */
static berth_status run_copies(device *self, copy_direction direction, const transfer *moves,
                               size_t count, double *seconds) {
    for (size_t i = 0; i < count; i++) {
        if (moves[i].from.span.bytes > SMALL_COPY_BYTES) {
            TRY(bt_device_wait(self));
        }
    }
    ticket earlier_work = self->submitted;
    double start = bt_context_now(self->context);
    for (size_t i = 0; i < count; i++) {
        berth_status status = bt_transfer_issue(&moves[i], direction);
        if (status != BERTH_OK) {
            bt_device_settle(self); /* The earlier copies still use the caller's memory. */
            return status;
        }
    }
    double issued = bt_context_now(self->context);
    TRY(bt_device_reach(self, earlier_work));
    double reached = bt_context_now(self->context);
    self->context->ledger.host_waits += !self->capabilities.host_memory;
    TRY(bt_device_reach(self, self->submitted));
    *seconds += (issued - start) + (bt_context_now(self->context) - reached);
    return BERTH_OK;
}

/* Copies that have just ended share their time by their sizes, and are traced end to end. */
static void record_group(berth_context *context, const transfer *moves, size_t count,
                         double seconds) {
    ledger *book = &context->ledger;
    int64_t total_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        total_bytes += moves[i].from.span.bytes;
    }
    double start = book->trace.on ? bt_context_now(context) - seconds : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t bytes = moves[i].from.span.bytes;
        double share = seconds * (double)bytes / (double)total_bytes;
        bt_ledger_add_transfer(book, moves[i].row, bytes, share);
        if (book->trace.on) {
            const berth_transfer_record *row = &book->transfers.items[moves[i].row];
            bt_trace_add(&book->trace,
                         (berth_event){BERTH_EVENT_TRANSFER, row->tensor, row->from, row->to, start,
                                       share, .bytes = (uint64_t)bytes});
            start += share;
        }
    }
}

static berth_status run_group(berth_context *context, const transfer *moves, size_t count) {
    const endpoint *from = &moves[0].from;
    const endpoint *to = &moves[0].to;
    bool download = !is_addressable(from) || to->device == NULL;
    bool upload = !is_addressable(to) || !download;
    double seconds = 0;
    if (download) {
        TRY(run_copies(from->device, COPY_TO_HOST, moves, count, &seconds));
    }
    if (upload) {
        TRY(run_copies(to->device, COPY_TO_DEVICE, moves, count, &seconds));
    }
    record_group(context, moves, count, seconds);
    return BERTH_OK;
}

berth_status bt_transfer_run(berth_context *context, const transfer *moves, size_t count) {
    size_t begin = 0;
    for (size_t end = 1; end <= count; end++) {
        if (end == count || moves[end].from.device != moves[begin].from.device ||
            moves[end].to.device != moves[begin].to.device) {
            TRY(run_group(context, moves + begin, end - begin));
            begin = end;
        }
    }
    return BERTH_OK;
}

berth_status bt_transfer_queue(berth_context *context, const transfer *move, upload_meter *meter,
                               queue_mark *mark) {
    ledger *book = &context->ledger;
    int64_t bytes = move->from.span.bytes;
    bool is_sampled = (meter->count & (meter->count + 1)) == 0;
    meter->count++;
    if (is_sampled || book->trace.on || is_addressable(&move->to)) {
        double before = book->transfers.items[move->row].seconds;
        TRY(bt_transfer_run(context, move, 1));
        meter->timed_bytes += (double)bytes;
        meter->timed_seconds += book->transfers.items[move->row].seconds - before;
        return BERTH_OK;
    }
    TRY(mark->device != move->to.device ? bt_mark_wait(mark) : BERTH_OK);
    TRY(bt_transfer_issue(move, COPY_TO_DEVICE));
    *mark = (queue_mark){move->to.device, move->to.device->submitted};
    bt_ledger_add_transfer(book, move->row, bytes,
                           (double)bytes * meter->timed_seconds / meter->timed_bytes);
    return BERTH_OK;
}
