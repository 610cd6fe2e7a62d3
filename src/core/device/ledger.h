/* The context's running records. Rows are made when a program is, so a step only adds to them. */
#ifndef BERTH_CORE_DEVICE_LEDGER_H
#define BERTH_CORE_DEVICE_LEDGER_H

#include "base/hash_table.h"
#include "core/device/trace.h"

typedef struct {
    berth_op_record record;
    size_t program_ops; /* How many rows its program has. They stand together, in order. */
    uint64_t hash;      /* Of its program. */
    bool provisional;   /* Its one sample is of a first run, which may include compiling. */
} op_row;

typedef struct {
    region memory;
    LIST(op_row) ops;
    LIST(berth_transfer_record) transfers;
    hash_table programs_by_ops; /* The first row of each. */
    hash_table transfers_by_route;
    bool is_scratch;       /* Whether it stands in while Berth times something for itself. */
    int64_t program_count; /* With those that were forgotten. */
    size_t kept_rows;      /* Of both kinds, when it last forgot any. */
    int64_t generation;    /* The number of resets. */
    int64_t dispatches;
    int64_t host_waits;
    int64_t transfer_bytes;
    int64_t memory_bytes;
    int64_t peak_memory_bytes;
    event_log trace;
} ledger;

void bt_ledger_free(ledger *book);

/* The first of the rows for a program's ops. Programs that are alike in every op share rows, so
 * that the ledger does not grow with the number of calls to fit. */
berth_status bt_ledger_program_rows(ledger *book, const berth_op_record *ops, size_t count,
                                    size_t *first, bt_error *error);
berth_status bt_ledger_transfer_row(ledger *book, const char *tensor, const char *from,
                                    const char *to, size_t *row, bt_error *error);

/* Whether it has grown enough to be trimmed. A trace points at its strings. */
bool bt_ledger_is_full(const ledger *book);

/* Forgets all but the newest rows, and those whose place in a map is not 0. Each map then gives a
 * kept row's new number. Without the memory for that it returns false, and forgets nothing. */
bool bt_ledger_trim(ledger *book, size_t *op_map, size_t *transfer_map);

void bt_ledger_add_sample(ledger *book, size_t row, double seconds, bool first_run);
void bt_ledger_add_transfer(ledger *book, size_t row, int64_t bytes, double seconds);

/* `bytes` is negative when memory is given back. */
void bt_ledger_add_memory(ledger *book, int64_t bytes);

#endif
