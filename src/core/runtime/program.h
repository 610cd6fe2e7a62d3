/* A program: a plan with its memory allocated and its segments recorded. */
#ifndef BERTH_CORE_RUNTIME_PROGRAM_H
#define BERTH_CORE_RUNTIME_PROGRAM_H

#include "berth/program.h"
#include "core/compiler/budget.h"
#include "core/device/variable.h"

/* A run of ops on one device or, if `ops.device` is NULL, a run of transfers. */
typedef struct {
    segment ops;
    transfer *moves;
    size_t move_count;

    /* In a concurrent program the transfers are those of one bucket, to or from the host. */
    struct staging_buffer *staging_buffer;
    device *carrier;
    bool receives;
    int64_t bytes;
    ticket end;     /* Of its latest copy. */
    double seconds; /* When it was last timed. */
} stage;

/* An input or an output. Each is a variable that the program owns. */
typedef struct {
    berth_variable *variable;
    bool has_value;
} port;

struct berth_program {
    berth_context *context;
    plan plan;
    double planned_at;     /* When its planning began. */
    port *ports;           /* By tensor. */
    memory_block **arenas; /* By the plan's arenas. */
    stage *stages;
    size_t stage_count;

    struct staging_buffer *staging_buffers; /* By bucket, if it has any. */
    int64_t runs;
    int64_t next_sample; /* The run whose copies to time next. */
    berth_program *next_recorded;
    berth_program **recorded_at; /* What points at it in the context's list, or NULL. */
};

/* records.c: lists a program as one whose rows of the ledger must be kept, or takes it off. */
void bt_records_hold(berth_program *program);
void bt_records_release(berth_program *program);

/* Has a full ledger forget its oldest rows. Nothing but those programs may have a row's number. */
void bt_records_trim(berth_context *context);

/* Makes a program that has only its plan, and so has allocated nothing on any device. Destroy it
 * whether or not this succeeds. */
berth_status bt_program_compile(computation source, const placement *where, compile_options options,
                                berth_program **program);

enum { MAX_LOADED_TOGETHER = 6 };

/* Allocates and records compiled programs, which share their workspaces. If the memory budget does
 * not hold them all, `lack` says why. After any failure they are only fit to be destroyed. */
berth_status bt_programs_load(berth_program *const *programs, size_t count, shortfall *lack);

/* Only the check of the budget, with which that begins. */
berth_status bt_programs_check_budget(berth_program *const *programs, size_t count,
                                      shortfall *lack);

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
