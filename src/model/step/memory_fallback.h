/* What a strategy gives up when its steps do not fit in memory: first the device's copy of the
 * data, and then whole batches. */
#ifndef BERTH_MODEL_STEP_MEMORY_FALLBACK_H
#define BERTH_MODEL_STEP_MEMORY_FALLBACK_H

#include "model/step/batch.h"

/* The figures that first called for each remedy, or "". */
typedef struct {
    short_text streaming;
    short_text parts;
} memory_causes;

/* Changes a strategy, under which a batch was refused, to one that needs less; if there is any. */
bool bt_use_less_memory(const berth_model *model, const batch_steps *refused, const shortfall *lack,
                        strategy *how, memory_causes *causes);

/* The failure for when there is none. */
berth_status bt_fail_to_fit(berth_model *model, const batch_steps *refused, const shortfall *lack);

/* Logs what was given up for a batch that now fits. */
void bt_report_memory_causes(const berth_model *model, const batch_steps *made,
                             const memory_causes *causes);

/* What parts mean for the results, as a sentence without its full stop. */
const char *bt_parts_consequence(const berth_model *model, step_mode mode);

#endif
