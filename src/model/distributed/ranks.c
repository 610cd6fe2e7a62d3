/* Keeps a model's ranks, and holds their meetings. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "model/network/model.h"

/* Far above real use. A meeting takes 512 bytes for each. */
enum { MAX_RANKS = 1 << 16 };

const berth_ranks *bt_model_ranks(const berth_model *model) {
    return model->ranks.view.count > 1 ? &model->ranks.view : NULL;
}

static void release(rank_group *self) {
    if (self->view.release != NULL) {
        self->view.release(self->view.user);
    }
    free(self->words);
    free(self->shares);
    *self = (rank_group){0};
}

void bt_model_drop_ranks(berth_model *model) {
    release(&model->ranks);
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
        release(&group);
    }
    TRY(idle);
    release(&model->ranks);
    model->ranks = group;
    return bt_model_record(model, SETUP_RANKS, bt_context_report(model->context, &cause));
}

static berth_status run(const berth_model *model, berth_collective kind, const char *name,
                        void *data, size_t bytes) {
    const berth_ranks *ranks = &model->ranks.view;
    berth_context *context = model->context;
    double start = bt_context_now(context);
    void *request = NULL;
    TRY(bt_ranks_start(ranks, context, kind, data, bytes, &request));
    for (bool done = false; !done;) {
        TRY(bt_ranks_finish(ranks, context, request, true, &done));
    }
    context->ledger.host_waits++;
    bt_trace_phase(context, start, "wait for the other ranks");
    size_t row = 0;
    TRY(bt_ledger_transfer_row(&context->ledger, name, "host", OTHER_RANKS, &row, &context->error));
    bt_ledger_add_transfer(&context->ledger, row, (int64_t)bytes, bt_context_now(context) - start);
    return BERTH_OK;
}

static berth_status find_failure(const berth_model *model) {
    const rank_group *self = &model->ranks;
    for (int64_t rank = 0; rank < self->view.count; rank++) {
        const rank_word *word = &self->words[rank];
        if (word->status != BERTH_OK) {
            return FAIL(&model->context->error, (berth_status)word->status,
                        "rank %" PRId64 ": %.*s", rank, (int)sizeof word->message, word->message);
        }
    }
    return BERTH_OK;
}

berth_status bt_ranks_meet(berth_model *model, berth_status status,
                           const int64_t facts[RANK_FACTS]) {
    rank_group *self = &model->ranks;
    if (bt_model_ranks(model) == NULL || self->has_parted) {
        return status;
    }
    const bt_error own = model->context->error;
    rank_word *word = &self->words[self->view.rank];
    *word = (rank_word){status};
    if (facts != NULL) {
        memcpy(word->facts, facts, sizeof word->facts);
    }
    bt_text_append(word->message, sizeof word->message, "%s",
                   status != BERTH_OK ? own.message : "");
    berth_status met = run(model, BERTH_COLLECTIVE_GATHER_TO_ALL, "status", self->words,
                           (size_t)self->view.count * sizeof *word);
    met = met != BERTH_OK ? met : find_failure(model);
    self->has_parted = met != BERTH_OK;
    if (status != BERTH_OK) {
        model->context->error = own;
    }
    return status != BERTH_OK ? status : met;
}

int64_t bt_ranks_least(const berth_model *model, size_t fact) {
    int64_t least = INT64_MAX;
    for (int64_t rank = 0; bt_model_ranks(model) != NULL && rank < model->ranks.view.count;
         rank++) {
        least = min_of(least, model->ranks.words[rank].facts[fact]);
    }
    return least;
}

int64_t bt_ranks_dissenter(const berth_model *model, size_t fact) {
    const rank_word *words = model->ranks.words;
    for (int64_t rank = 1; rank < model->ranks.view.count; rank++) {
        if (words[rank].facts[fact] != words[0].facts[fact]) {
            return rank;
        }
    }
    return 0;
}

berth_status bt_ranks_exchange(const berth_model *model, berth_collective kind, const char *name,
                               float *values, size_t count) {
    return bt_model_ranks(model) == NULL ? BERTH_OK
                                         : run(model, kind, name, values, count * sizeof *values);
}
