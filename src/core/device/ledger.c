/* Keeps the ledger's rows, and copies them out for the application. */
#include "core/device/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "core/device/context.h"

/* Keras numbers the layers of each new model on, so a search over models would add rows for ever.
 * This many take about 2 MiB. */
enum { KEPT_ROWS = 4096, KEPT_PROGRAMS = 32 };

/* The application holds a pointer to the first member. */
typedef struct {
    berth_ledger view;
    region memory;
} snapshot;

void bt_ledger_free(ledger *book) {
    free(book->ops.items);
    free(book->transfers.items);
    bt_table_free(&book->programs_by_ops);
    bt_table_free(&book->transfers_by_route);
    bt_region_free(&book->memory);
    bt_trace_clear(&book->trace, 0);
}

static berth_op_record copy_op(region *memory, berth_op_record op) {
    const char **strings[] = {&op.program, &op.name,   &op.layer,  &op.op,
                              &op.device,  &op.reason, &op.kernel, &op.clock};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = bt_region_copy(memory, *strings[i]);
    }
    return op;
}

static berth_transfer_record copy_transfer(region *memory, berth_transfer_record move) {
    move.tensor = bt_region_copy(memory, move.tensor);
    move.from = bt_region_copy(memory, move.from);
    move.to = bt_region_copy(memory, move.to);
    return move;
}

static bool same_op(const berth_op_record *a, const berth_op_record *b) {
    return a->flops == b->flops && a->bytes == b->bytes && strcmp(a->name, b->name) == 0 &&
           strcmp(a->program, b->program) == 0 && strcmp(a->device, b->device) == 0 &&
           strcmp(a->kernel, b->kernel) == 0 && strcmp(a->reason, b->reason) == 0;
}

/* Whether the rows from `first` on are exactly those of one program with these ops. */
static bool same_program(const ledger *book, size_t first, const berth_op_record *ops,
                         size_t count) {
    const op_row *rows = book->ops.items + first;
    bool same = rows->program_ops == count;
    for (size_t i = 0; same && i < count; i++) {
        same = same_op(&rows[i].record, &ops[i]);
    }
    return same;
}

static uint64_t hash_ops(const berth_op_record *ops, size_t count) {
    uint64_t hash = HASH_START;
    for (const berth_op_record *op = ops; op < ops + count; op++) {
        hash = bt_hash_text(bt_hash_text(bt_hash_text(hash, op->program), op->name), op->device);
        hash = bt_hash(hash, &op->bytes, sizeof op->bytes);
    }
    return hash;
}

static berth_status add_program(ledger *book, const berth_op_record *ops, size_t count,
                                uint64_t hash, bt_error *error) {
    size_t first = book->ops.count;
    for (size_t i = 0; i < count; i++) {
        op_row added = {
            .record = copy_op(&book->memory, ops[i]), .program_ops = count, .hash = hash};
        added.record.program_id = book->program_count + 1;
        TRY(bt_region_status(&book->memory, error));
        TRY(LIST_PUSH(book->ops, added) ? BERTH_OK : FAIL_MEMORY(error));
    }
    book->program_count += count > 0;
    return count == 0 || bt_table_add(&book->programs_by_ops, hash, first) ? BERTH_OK
                                                                           : FAIL_MEMORY(error);
}

berth_status bt_ledger_program_rows(ledger *book, const berth_op_record *ops, size_t count,
                                    size_t *first, bt_error *error) {
    uint64_t hash = hash_ops(ops, count);
    for (hash_search search = bt_table_search(&book->programs_by_ops, hash);
         bt_table_next(&search);) {
        *first = *search.place;
        if (same_program(book, *first, ops, count)) {
            return BERTH_OK;
        }
    }
    *first = book->ops.count;
    berth_status status = add_program(book, ops, count, hash, error);
    if (status != BERTH_OK) {
        book->ops.count = *first;
    }
    return status;
}

static uint64_t hash_route(const char *tensor, const char *from, const char *to) {
    return bt_hash_text(bt_hash_text(bt_hash_text(HASH_START, tensor), from), to);
}

static bool add_transfer_row(ledger *book, berth_transfer_record record, size_t *row) {
    *row = book->transfers.count;
    berth_transfer_record added = copy_transfer(&book->memory, record);
    return !book->memory.exhausted && LIST_PUSH(book->transfers, added) &&
           bt_table_add(&book->transfers_by_route,
                        hash_route(record.tensor, record.from, record.to), *row);
}

berth_status bt_ledger_transfer_row(ledger *book, const char *tensor, const char *from,
                                    const char *to, size_t *row, bt_error *error) {
    hash_table *table = &book->transfers_by_route;
    uint64_t hash = hash_route(tensor, from, to);
    for (hash_search search = bt_table_search(table, hash); bt_table_next(&search);) {
        *row = *search.place;
        const berth_transfer_record *other = &book->transfers.items[*row];
        if (strcmp(other->tensor, tensor) == 0 && strcmp(other->from, from) == 0 &&
            strcmp(other->to, to) == 0) {
            return BERTH_OK;
        }
    }
    bool added = add_transfer_row(
        book, (berth_transfer_record){.tensor = tensor, .from = from, .to = to}, row);
    TRY(bt_region_status(&book->memory, error));
    return added ? BERTH_OK : FAIL_MEMORY(error);
}

bool bt_ledger_is_full(const ledger *book) {
    size_t rows = book->ops.count + book->transfers.count;
    return !book->is_scratch && book->trace.events.count == 0 && rows > KEPT_ROWS &&
           rows > book->kept_rows + book->kept_rows / 4;
}

static bool copy_programs(const ledger *book, ledger *copy, size_t *map) {
    bool copied = true;
    for (size_t first = 0, end = 0; copied && first < book->ops.count; first = end) {
        const op_row *rows = book->ops.items;
        end = first + rows[first].program_ops;
        bool is_kept = end + KEPT_ROWS > book->ops.count ||
                       rows[first].record.program_id + KEPT_PROGRAMS > book->program_count;
        for (size_t i = first; i < end; i++) {
            is_kept |= map[i] != 0;
        }
        copied =
            !is_kept || bt_table_add(&copy->programs_by_ops, rows[first].hash, copy->ops.count);
        for (size_t i = first; is_kept && copied && i < end; i++) {
            op_row row = rows[i];
            row.record = copy_op(&copy->memory, row.record);
            map[i] = copy->ops.count;
            copied = LIST_PUSH(copy->ops, row);
        }
    }
    return copied && !copy->memory.exhausted;
}

static bool copy_transfers(const ledger *book, ledger *copy, size_t *map) {
    for (size_t i = 0; i < book->transfers.count; i++) {
        bool is_kept = map[i] != 0 || i + KEPT_ROWS >= book->transfers.count;
        if (is_kept && !add_transfer_row(copy, book->transfers.items[i], &map[i])) {
            return false;
        }
    }
    return true;
}

bool bt_ledger_trim(ledger *book, size_t *op_map, size_t *transfer_map) {
    ledger copy = {0};
    bool copied = copy_programs(book, &copy, op_map) && copy_transfers(book, &copy, transfer_map);
    if (copied) {
        const ledger old = {book->memory, book->ops, book->transfers, book->programs_by_ops,
                            book->transfers_by_route};
        book->memory = copy.memory;
        book->ops = copy.ops;
        book->transfers = copy.transfers;
        book->programs_by_ops = copy.programs_by_ops;
        book->transfers_by_route = copy.transfers_by_route;
        book->kept_rows = copy.ops.count + copy.transfers.count;
        copy = old;
    }
    bt_ledger_free(&copy);
    return copied;
}

void bt_ledger_add_sample(ledger *book, size_t row, double seconds, bool first_run) {
    op_row *entry = &book->ops.items[row];
    berth_op_record *record = &entry->record;
    if (first_run && record->samples > 0 && !entry->provisional) {
        return;
    }
    record->samples = entry->provisional ? 1 : record->samples + 1;
    record->seconds += (seconds - record->seconds) / (double)record->samples;
    entry->provisional = first_run;
}

void bt_ledger_add_transfer(ledger *book, size_t row, int64_t bytes, double seconds) {
    berth_transfer_record *record = &book->transfers.items[row];
    record->count++;
    record->bytes += (uint64_t)bytes;
    record->seconds += seconds;
    book->transfer_bytes += bytes;
}

void bt_ledger_add_memory(ledger *book, int64_t bytes) {
    book->memory_bytes += bytes;
    book->peak_memory_bytes = max_of(book->peak_memory_bytes, book->memory_bytes);
}

static berth_status fill_snapshot(snapshot *copy, const ledger *book, bt_error *error) {
    region *memory = &copy->memory;
    size_t op_count = book->ops.count;
    size_t move_count = book->transfers.count;
    berth_op_record *ops = bt_region_alloc(memory, op_count, sizeof *ops);
    const berth_op_record **op_list = bt_region_alloc(memory, op_count, sizeof(berth_op_record *));
    berth_transfer_record *moves = bt_region_alloc(memory, move_count, sizeof *moves);
    const berth_transfer_record **move_list =
        bt_region_alloc(memory, move_count, sizeof(berth_transfer_record *));
    if (ops == NULL || op_list == NULL || moves == NULL || move_list == NULL) {
        return FAIL_MEMORY(error);
    }
    copy->view = (berth_ledger){.ops = op_list,
                                .transfers = move_list,
                                .dispatches = book->dispatches,
                                .host_waits = book->host_waits,
                                .transfer_bytes = (uint64_t)book->transfer_bytes,
                                .peak_memory_bytes = (uint64_t)book->peak_memory_bytes};
    for (size_t i = 0; i < op_count; i++) {
        if (book->ops.items[i].record.runs > 0) {
            ops[i] = copy_op(memory, book->ops.items[i].record);
            op_list[copy->view.op_count++] = &ops[i];
        }
    }
    for (size_t i = 0; i < move_count; i++) {
        if (book->transfers.items[i].count > 0) {
            moves[i] = copy_transfer(memory, book->transfers.items[i]);
            move_list[copy->view.transfer_count++] = &moves[i];
        }
    }
    TRY(bt_region_status(memory, error));
    return bt_trace_copy(&book->trace, memory, &copy->view, error);
}

berth_status berth_ledger_create(berth_context *context, berth_ledger **result) {
    HOLD(context);
    REQUIRE(context, result);
    *result = NULL;
    bt_devices_settle(context);
    snapshot *copy = calloc(1, sizeof *copy);
    if (copy == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    berth_status status = fill_snapshot(copy, &context->ledger, &context->error);
    if (status != BERTH_OK) {
        berth_ledger_destroy(&copy->view);
        return status;
    }
    *result = &copy->view;
    return BERTH_OK;
}

void berth_ledger_destroy(berth_ledger *copy) {
    if (copy != NULL) {
        bt_region_free(&((snapshot *)copy)->memory);
        free(copy);
    }
}

berth_status berth_context_set_tracing(berth_context *context, bool tracing) {
    HOLD(context);
    if (context == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    bt_devices_settle(context);
    event_log *record = &context->ledger.trace;
    if (!record->on && record->events.count == 0) {
        record->origin = bt_context_now(context);
    }
    record->on = tracing;
    return BERTH_OK;
}

berth_status berth_context_reset_ledger(berth_context *context) {
    HOLD(context);
    if (context == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    bt_devices_settle(context);
    ledger *book = &context->ledger;
    for (size_t i = 0; i < book->ops.count; i++) {
        op_row *entry = &book->ops.items[i];
        entry->record.runs = 0;
        entry->record.samples = 0;
        entry->record.seconds = 0;
        entry->provisional = false;
    }
    for (size_t i = 0; i < book->transfers.count; i++) {
        berth_transfer_record *record = &book->transfers.items[i];
        record->count = 0;
        record->bytes = 0;
        record->seconds = 0;
    }
    book->generation++;
    book->dispatches = 0;
    book->host_waits = 0;
    book->transfer_bytes = 0;
    book->peak_memory_bytes = book->memory_bytes;
    bt_trace_clear(&book->trace, bt_context_now(context));
    return BERTH_OK;
}
