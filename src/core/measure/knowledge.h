/* What has been measured of the devices, in this context or in an earlier process. */
#ifndef BERTH_CORE_MEASURE_KNOWLEDGE_H
#define BERTH_CORE_MEASURE_KNOWLEDGE_H

#include "core/compiler/plan.h"
#include "core/measure/cost_model.h"

/* The device's calibrated model, or NULL if it has none yet. */
const cost_model *bt_costs_recall(device *self);

/* Measures the device afresh, which opens it, and keeps the result. */
berth_status bt_costs_calibrate(device *self);

/* calibration.c: the measuring itself. */
berth_status bt_calibrate(device *self, cost_model *costs, bool *unsteady);

/* The same for plans whose steps must take the same time on the same devices. */
uint64_t bt_plan_signature(const plan *layout);

enum { MAX_STEP_RECORDS = 8 };

/* The measured time of a step that is placed in one way. */
typedef struct {
    uint64_t placement; /* A hash of each op's device, or 0 for an empty record. */
    double seconds;
    char name[47];
    bool from_trial; /* If not it is from a fit, which anything may have disturbed. */
} step_record;

/* Those of one graph, newest first. */
typedef struct step_records {
    uint64_t graph;
    step_record items[MAX_STEP_RECORDS];
} step_records;

step_records bt_steps_recall(berth_context *context, uint64_t graph);

/* Keeps it in the context and, if it is `lasting`, in the cache. */
void bt_steps_remember(berth_context *context, uint64_t graph, const step_record *record,
                       bool lasting);

#endif
