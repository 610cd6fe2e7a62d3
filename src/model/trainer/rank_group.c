/* Keeps the ranks that a model was given. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "model/trainer/trainer.h"

/* Far above real use. A meeting takes 512 bytes for each. */
enum { MAX_RANKS = 1 << 16 };

const berth_ranks *bt_model_ranks(const berth_model *model) {
    return trainer_of(model)->ranks.view.count > 1 ? &trainer_of(model)->ranks.view : NULL;
}

void bt_rank_group_free(rank_group *self) {
    if (self->view.release != NULL) {
        self->view.release(self->view.user);
    }
    free(self->words);
    free(self->shares);
    *self = (rank_group){0};
}

static berth_status prepare(rank_group *self, bt_error *error) {
    const berth_ranks *view = &self->view;
    if (view->count < 1 || view->count > MAX_RANKS || view->rank < 0 || view->rank >= view->count) {
        return FAIL_ARGUMENT(error,
                             "there cannot be a rank %" PRId64 " of %" PRId64
                             "; they count from 0, and the limit is %d",
                             view->rank, view->count, MAX_RANKS);
    }
    if (view->count > 1 && (view->start == NULL || view->finish == NULL)) {
        return FAIL_ARGUMENT(error, "several ranks need both the functions start and finish");
    }
    self->words = calloc((size_t)view->count, sizeof *self->words);
    self->shares = calloc((size_t)view->count, sizeof *self->shares);
    return self->words != NULL && self->shares != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

berth_status berth_model_set_ranks(berth_model *model, const berth_ranks *ranks) {
    HOLD(CONTEXT_OF(model));
    rank_group group = {berth_ranks_defaults()};
    bt_error cause = {BERTH_OK};
    berth_status status = bt_options_read(&group.view, sizeof group.view, ranks, &cause);
    status = status != BERTH_OK ? status : prepare(&group, &cause);
    berth_status idle = bt_model_check_idle(model);
    if (idle != BERTH_OK || status != BERTH_OK) {
        bt_rank_group_free(&group);
    }
    TRY(idle);
    bt_rank_group_free(&trainer_of(model)->ranks);
    trainer_of(model)->ranks = group;
    return bt_model_record(model, SETUP_RANKS, bt_context_report(model->context, &cause));
}
