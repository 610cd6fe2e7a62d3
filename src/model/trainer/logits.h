/* Suits an output's loss and metrics to what it gives: probabilities, or logits. */
#ifndef BERTH_MODEL_TRAINER_LOGITS_H
#define BERTH_MODEL_TRAINER_LOGITS_H

#include "model/trainer/trainer.h"

/* Sets those of `from_logits` and the thresholds that the application left open. Fails for a metric
 * that would have to take such logits for probabilities. */
berth_status bt_logits_settle(berth_model *model, size_t output);

/* Each logs what was decided for the application, or what it set against the output's form. */
void bt_logits_review_loss(const berth_model *model, size_t output);
void bt_logits_review_metric(const berth_model *model, size_t output, const berth_config *metric);

#endif
