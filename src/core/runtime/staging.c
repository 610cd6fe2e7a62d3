/* The host's memory for a program's buckets, their copies, and their rows in the ledger. */
#include "core/runtime/staging.h"

#include <stdlib.h>

static berth_status open_staging_buffer(berth_program *program, const bucket *box,
                                        staging_buffer **opened) {
    berth_context *context = program->context;
    if (program->staging_buffers == NULL) {
        program->staging_buffers = bt_region_alloc(
            &program->plan.memory, program->plan.bucket_count, sizeof(staging_buffer));
    }
    if (program->staging_buffers == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    staging_buffer *self = *opened = &program->staging_buffers[box->number];
    if (self->data == NULL) {
        TRY(berth_context_check_memory(context, "sharing the batch", (uint64_t)box->bytes));
        self->bucket = box;
        self->data = calloc((size_t)box->bytes, 1);
    }
    return self->data != NULL ? BERTH_OK : FAIL_MEMORY(&context->error);
}

static berth_status add_move(berth_context *context, stage *next, const action *step) {
    const slot *own = next->receives ? step->outputs[0] : step->inputs[0];
    endpoint here = {own->device, own->span};
    endpoint host = host_endpoint(next->staging_buffer->data + step->offset, own->bytes);
    transfer *move = &next->moves[next->move_count++];
    *move = next->receives ? (transfer){host, here} : (transfer){here, host};
    next->bytes += own->bytes;
    const char *near = own->device->info.id;
    const char *far = step->far != NULL ? step->far->info.id : OTHER_RANKS;
    return bt_ledger_transfer_row(&context->ledger, step->cargo->name, next->receives ? far : near,
                                  next->receives ? near : far, &move->row, &context->error);
}

berth_status bt_record_bucket(berth_program *program, stage *next, const action *steps,
                              size_t count) {
    TRY(open_staging_buffer(program, steps->bucket, &next->staging_buffer));
    next->receives = steps->outputs[0] != NULL;
    next->carrier = next->receives ? steps->outputs[0]->device : steps->bucket->from;
    next->moves = bt_region_alloc(&program->plan.memory, count, sizeof *next->moves);
    if (next->moves == NULL) {
        return FAIL_MEMORY(&program->context->error);
    }
    next->staging_buffer->sending = next->receives ? next->staging_buffer->sending : next;
    for (size_t i = 0; i < count && (next->receives || steps[i].inputs[0] != NULL); i++) {
        TRY(add_move(program->context, next, &steps[i]));
    }
    return BERTH_OK;
}

static void trace_copies(const berth_program *program, const stage *done, double start) {
    ledger *book = &program->context->ledger;
    const char *near = done->carrier->info.id;
    for (size_t i = 0; i < done->move_count; i++) {
        int64_t bytes = done->moves[i].from.span.bytes;
        berth_event event = {BERTH_EVENT_TRANSFER,
                             book->transfers.items[done->moves[i].row].tensor,
                             done->receives ? "host" : near,
                             done->receives ? near : "host",
                             start,
                             done->seconds * (double)bytes / (double)done->bytes,
                             .bytes = (uint64_t)bytes,
                             .warm_up = program->runs == 0};
        bt_trace_add(&book->trace, event);
        start += event.seconds;
    }
}

berth_status bt_copy_bucket(berth_program *program, stage *next, bool timed) {
    berth_context *context = program->context;
    double start = timed ? bt_context_now(context) : 0;
    for (size_t i = 0; i < next->move_count; i++) {
        TRY(bt_transfer_issue(&next->moves[i], next->receives ? COPY_TO_DEVICE : COPY_TO_HOST));
    }
    next->end = next->carrier->submitted;
    if (timed) {
        TRY(bt_device_wait(next->carrier));
        next->seconds = bt_context_now(context) - start;
    }
    if (context->ledger.trace.on) {
        trace_copies(program, next, start);
    }
    return BERTH_OK;
}

/* A tensor that goes from one device to another counts once, with the time of both its copies. */
void bt_account_buckets(berth_program *program) {
    ledger *book = &program->context->ledger;
    for (size_t s = 0; s < program->stage_count; s++) {
        const stage *done = &program->stages[s];
        const staging_buffer *buffer = done->staging_buffer;
        for (size_t i = 0; buffer != NULL && i < done->move_count; i++) {
            bool bears_wait = done == buffer->sending || buffer->sending->move_count == 0;
            int64_t bytes = done->moves[i].from.span.bytes;
            double seconds = (done->seconds + (bears_wait ? buffer->waited : 0)) * (double)bytes /
                             (double)done->bytes;
            if (done->receives || buffer->bucket->collective != WITHIN_PROCESS) {
                bt_ledger_add_transfer(book, done->moves[i].row, bytes, seconds);
            } else {
                book->transfers.items[done->moves[i].row].seconds += seconds;
            }
        }
    }
}

/* A collective cannot be called off, so one that a failure left under way keeps its memory. */
void bt_free_buckets(berth_program *program) {
    for (size_t i = 0; program->staging_buffers != NULL && i < program->plan.bucket_count; i++) {
        if (program->staging_buffers[i].state != BUCKET_TRAVELLING) {
            free(program->staging_buffers[i].data);
        }
    }
}
