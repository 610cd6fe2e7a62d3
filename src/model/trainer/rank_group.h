/* The processes that train a model together. */
#ifndef BERTH_MODEL_TRAINER_RANK_GROUP_H
#define BERTH_MODEL_TRAINER_RANK_GROUP_H

#include "berth/ranks.h"

enum { RANK_FACTS = 8 };

/* Every meeting has this one form, so that a rank which has failed can join whichever comes next.
 */
typedef struct {
    int64_t status;
    int64_t facts[RANK_FACTS];
    char message[440];
} rank_word;

/* Zeros for a process that is alone. */
typedef struct {
    berth_ranks view;
    rank_word *words; /* Each rank's, from the latest meeting. */
    double *shares;   /* Room for a device group's. */
    bool has_parted;  /* Whether the latest meeting failed, so that no rank comes to another. */
} rank_group;

/* NULL if the model trains alone. */
const berth_ranks *bt_model_ranks(const berth_model *model);

/* Leaves it zeroed. */
void bt_rank_group_free(rank_group *self);

#endif
