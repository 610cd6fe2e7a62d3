/* Holds the meetings of a model's ranks. */
#include "model/distributed/ranks.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"

static berth_status run(const berth_model *model, berth_collective kind, const char *name,
                        void *data, size_t bytes) {
    const berth_ranks *ranks = &trainer_of(model)->ranks.view;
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
    const rank_group *self = &trainer_of(model)->ranks;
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
    rank_group *self = &trainer_of(model)->ranks;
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
    for (int64_t rank = 0;
         bt_model_ranks(model) != NULL && rank < trainer_of(model)->ranks.view.count; rank++) {
        least = min_of(least, trainer_of(model)->ranks.words[rank].facts[fact]);
    }
    return least;
}

int64_t bt_ranks_dissenter(const berth_model *model, size_t fact) {
    const rank_word *words = trainer_of(model)->ranks.words;
    for (int64_t rank = 1; rank < trainer_of(model)->ranks.view.count; rank++) {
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

berth_status bt_ranks_agree(berth_model *model, berth_status status, fit_course *course) {
    enum { WINDOW, IS_WANTED, GOES_ON };
    if (bt_model_ranks(model) == NULL) {
        return status;
    }
    const int64_t facts[RANK_FACTS] = {[WINDOW] = course->window,
                                       [IS_WANTED] = !course->is_cancelled,
                                       [GOES_ON] = !course->is_stopped};
    TRY(bt_ranks_meet(model, status, facts));
    *course = (fit_course){bt_ranks_least(model, WINDOW), bt_ranks_least(model, IS_WANTED) == 0,
                           bt_ranks_least(model, GOES_ON) == 0, "another rank stopped it"};
    return BERTH_OK;
}

berth_status bt_ranks_read_scores(const berth_model *model, int64_t samples, double *values) {
    const score_set *scores = &trainer_of(model)->scores;
    TRY(bt_scores_fetch(scores));
    TRY(bt_ranks_exchange(model, BERTH_COLLECTIVE_SUM_TO_ALL, "scores", scores->read_back,
                          scores->float_count));
    bt_scores_conclude(scores, samples, values);
    return BERTH_OK;
}

berth_status bt_ranks_write_scores(const berth_model *model, const float *totals) {
    score_set *scores = &trainer_of(model)->scores;
    bt_scores_clear(scores);
    return trainer_of(model)->ranks.view.rank == 0 ? bt_scores_write(scores, totals) : BERTH_OK;
}
