/* A program: a plan with its memory allocated and its segments recorded. */
#ifndef BERTH_CORE_PROGRAM_H
#define BERTH_CORE_PROGRAM_H

#include "berth/program.h"
#include "core/plan.h"
#include "core/variable.h"

/* A run of ops on one device or, if `ops.device` is NULL, a run of transfers. */
typedef struct {
    segment ops;
    transfer *moves;
    size_t move_count;
    bool has_moved;
} stage;

/* An input or an output. Each is a variable that the program owns. */
typedef struct {
    berth_variable *variable;
    bool has_value;
} port;

struct berth_program {
    berth_context *context;
    plan plan;
    port *ports;           /* By tensor. */
    memory_block **arenas; /* By the plan's arenas. */
    stage *stages;
    size_t stage_count;
};

berth_status bt_program_create(const plan_request *request, berth_program **program);

/* Brings every value that a run reads to its device. Running does this too; it is separate so
 * that first uploads can be kept out of the figures for steps. */
berth_status bt_program_prepare(berth_program *program);

/* The same, and notes that the variables which a run updates are about to change. */
berth_status bt_program_begin_run(berth_program *program);

/* The variable behind a tensor that outlasts a run. */
static inline berth_variable *program_variable(const berth_program *program,
                                               const berth_tensor *tensor) {
    return tensor->variable != NULL ? tensor->variable : program->ports[tensor->index].variable;
}

#endif
