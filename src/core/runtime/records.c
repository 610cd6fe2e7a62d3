/* Keeps the ledger's size bounded, and the rows of the programs that still exist in it. */
#include <stdlib.h>

#include "core/runtime/program.h"

void bt_records_hold(berth_program *program) {
    berth_context *context = program->context;
    if (context->ledger.is_scratch) {
        return;
    }
    program->next_recorded = context->recorded_programs;
    if (program->next_recorded != NULL) {
        program->next_recorded->recorded_at = &program->next_recorded;
    }
    context->recorded_programs = program;
    program->recorded_at = &context->recorded_programs;
}

void bt_records_release(berth_program *program) {
    if (program->recorded_at == NULL) {
        return;
    }
    *program->recorded_at = program->next_recorded;
    if (program->next_recorded != NULL) {
        program->next_recorded->recorded_at = program->recorded_at;
    }
}

/* Marks a row in a map, or with `renumbers` takes its new number from there. */
static void visit(size_t *row, size_t *map, bool renumbers) {
    if (renumbers) {
        *row = map[*row];
    } else {
        map[*row] = 1;
    }
}

static void visit_rows(const berth_context *context, size_t *op_map, size_t *transfer_map,
                       bool renumbers) {
    for (berth_program *own = context->recorded_programs; own != NULL; own = own->next_recorded) {
        for (stage *next = own->stages; next < own->stages + own->stage_count; next++) {
            if (next->ops.op_count > 0) {
                visit(&next->ops.first_row, op_map, renumbers);
            }
            for (size_t i = 0; i < next->move_count; i++) {
                visit(&next->moves[i].row, transfer_map, renumbers);
            }
        }
    }
}

void bt_records_trim(berth_context *context) {
    ledger *book = &context->ledger;
    size_t *maps = bt_ledger_is_full(book)
                       ? calloc(book->ops.count + book->transfers.count, sizeof *maps)
                       : NULL;
    if (maps == NULL) {
        return;
    }
    size_t *transfer_map = maps + book->ops.count;
    visit_rows(context, maps, transfer_map, false);
    if (bt_ledger_trim(book, maps, transfer_map)) {
        visit_rows(context, maps, transfer_map, true);
    }
    free(maps);
}
