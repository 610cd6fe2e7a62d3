/* Keeps cost models and step times in the context, and in the cache folder. */
#include "core/measure/knowledge.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cache.h"
#include "core/measure/trial.h"

/* A graph's records take one of so many places, which bounds the cache whatever is run. */
enum { STEP_FILES = 256, STEPS_IN_CONTEXT = 16 };

/* A data set's length and type are left out, since they hardly change a step. */
uint64_t bt_plan_signature(const plan *layout) {
    uint64_t hash = HASH_START;
    for (size_t n = 0; n < layout->graph->nodes.count; n++) {
        const operation *op = &layout->graph->nodes.items[n]->op;
        if (layout->is_live[n]) {
            const double facts[] = {bt_op_work(op, 0).kind, bt_operation_flops(op), op->input_count,
                                    op->output_count > 0 ? (double)type_count(&op->outputs[0]) : 0};
            hash = bt_hash(hash, facts, sizeof facts);
        }
    }
    return hash;
}

static short_text file_name(const char *stem, uint64_t number) {
    short_text name;
    snprintf(name.text, sizeof name.text, "%s-%" PRIx64, stem, number);
    return name;
}

/* Running out of memory here only means that the model is not kept. */
static void keep_costs(device *self, const cost_model *costs) {
    if (self->costs == NULL) {
        self->costs = bt_region_alloc(&self->context->memory, 1, sizeof *costs);
    }
    if (self->costs != NULL) {
        *self->costs = *costs;
    }
}

const cost_model *bt_costs_recall(device *self) {
    uint64_t identity = bt_device_identity(self);
    cost_model costs;
    if (self->costs == NULL &&
        bt_cache_read(self->context->cache_folder, file_name("device", identity).text, identity,
                      &costs, sizeof costs)) {
        keep_costs(self, &costs);
    }
    return self->costs;
}

berth_status bt_costs_calibrate(device *self) {
    berth_context *context = self->context;
    cost_model costs;
    TRY(bt_device_open(self));
    scratch_profile scratch =
        bt_scratch_profile_begin(context, PROFILE_CALIBRATION, self->info.id, 0);
    bool unsteady = false;
    TRY(bt_scratch_profile_end(context, &scratch, bt_calibrate(self, &costs, &unsteady)));
    bt_context_log(context, BERTH_LOG_INFO, "calibrated %s in %.2f s%s", self->info.id,
                   bt_context_now(context) - scratch.start,
                   unsteady ? ", but too unsteadily to cache" : "");
    uint64_t identity = bt_device_identity(self);
    bt_cache_write(unsteady ? NULL : context->cache_folder, file_name("device", identity).text,
                   identity, &costs, sizeof costs);
    keep_costs(self, &costs);
    return self->costs != NULL ? BERTH_OK : FAIL_MEMORY(&context->error);
}

step_records bt_steps_recall(berth_context *context, uint64_t graph) {
    if (context->steps != NULL && context->steps[graph % STEPS_IN_CONTEXT].graph == graph) {
        return context->steps[graph % STEPS_IN_CONTEXT];
    }
    step_records found;
    if (!bt_cache_read(context->cache_folder, file_name("steps", graph % STEP_FILES).text, graph,
                       &found, sizeof found)) {
        return (step_records){.graph = graph};
    }
    for (size_t i = 0; i < MAX_STEP_RECORDS; i++) {
        found.items[i].name[sizeof found.items[i].name - 1] = '\0';
    }
    return found;
}

void bt_steps_remember(berth_context *context, uint64_t graph, const step_record *record,
                       bool lasting) {
    step_records records = bt_steps_recall(context, graph);
    size_t older = 0;
    while (older + 1 < MAX_STEP_RECORDS && strcmp(records.items[older].name, record->name) != 0) {
        older++;
    }
    memmove(&records.items[1], &records.items[0], older * sizeof *record);
    records.items[0] = *record;
    bt_cache_write(lasting ? context->cache_folder : NULL,
                   file_name("steps", graph % STEP_FILES).text, graph, &records, sizeof records);
    if (context->steps == NULL) {
        context->steps = bt_region_alloc(&context->memory, STEPS_IN_CONTEXT, sizeof records);
    }
    if (context->steps != NULL) {
        context->steps[graph % STEPS_IN_CONTEXT] = records;
    }
}
