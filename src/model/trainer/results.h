/* The results that a model hands out. Each thread has its own, so that none changes another's. */
#ifndef BERTH_MODEL_TRAINER_RESULTS_H
#define BERTH_MODEL_TRAINER_RESULTS_H

#include "base/memory.h"
#include "berth/training.h"

typedef enum {
    RESULT_SCORES,
    RESULT_SUMMARY,
    RESULT_VERIFICATION,
    RESULT_TUNING,
    RESULT_EXPLANATION,
    RESULT_CONFUSION,
    RESULT_KINDS
} result_kind;

typedef struct thread_results thread_results;

/* Frees the calling thread's last result of that kind, and gives the memory for its next. */
berth_status bt_model_renew_result(berth_model *model, result_kind kind, region **memory);

/* Gives the calling thread's copy of the scores that were last read. */
berth_status bt_model_hand_out_scores(berth_model *model, const berth_scores **scores);

void bt_model_drop_results(berth_model *model);

#endif
