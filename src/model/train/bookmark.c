/* Keeps how far a fit has come, and what its bits depend on, so that another can go on from there.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "core/measure/knowledge.h"
#include "model/train/fit.h"

const berth_bookmark *berth_model_bookmark(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model != NULL && trainer_of(model)->bookmark.size > 0 ? &trainer_of(model)->bookmark
                                                                 : NULL;
}

/* Gives `mark` copies of what it points at, with room for `room` totals. They replace those of the
 * model's bookmark, which is withdrawn. */
static berth_status take_in(berth_model *model, berth_bookmark *mark, size_t room) {
    region memory = {0};
    float *totals = bt_region_alloc(&memory, room, sizeof *totals);
    const char *name = mark->device == NULL ? NULL : bt_region_copy(&memory, mark->device);
    if (totals == NULL || memory.exhausted) {
        bt_region_free(&memory);
        return FAIL_MEMORY(&model->context->error);
    }
    if (mark->total_count > 0) {
        memcpy(totals, mark->totals, mark->total_count * sizeof *totals);
    }
    mark->totals = totals;
    mark->device = name;
    bt_region_free(&trainer_of(model)->bookmark_memory);
    trainer_of(model)->bookmark_memory = memory;
    trainer_of(model)->bookmark.size = 0;
    return BERTH_OK;
}

static bool is_possible(const berth_bookmark *mark) {
    return mark->samples >= 1 && mark->samples <= INT32_MAX && mark->batch_size >= 1 &&
           mark->batch_size <= mark->samples && mark->micro_batch_size >= 1 &&
           mark->micro_batch_size <= mark->batch_size && mark->epochs >= 0 &&
           mark->epochs <= INT32_MAX && mark->epoch_steps >= 0 &&
           mark->epoch_steps <= (mark->samples - 1) / mark->batch_size + 1 &&
           (mark->totals != NULL || mark->total_count == 0);
}

berth_status berth_model_set_bookmark(berth_model *model, const berth_bookmark *bookmark) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_idle(model));
    if (bookmark == NULL) {
        trainer_of(model)->bookmark.size = 0;
        return BERTH_OK;
    }
    berth_bookmark mark = berth_bookmark_defaults();
    TRY(bt_options_read(&mark, sizeof mark, bookmark, &model->context->error));
    if (!is_possible(&mark)) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "no fit gives a bookmark at step %" PRId64 " after %" PRId64 " epochs of %" PRId64
            " samples, in batches of %" PRId64 " and micro-batches of %" PRId64,
            mark.epoch_steps, mark.epochs, mark.samples, mark.batch_size, mark.micro_batch_size);
    }
    mark.size = sizeof mark;
    TRY(take_in(model, &mark, mark.total_count));
    trainer_of(model)->bookmark = mark;
    return BERTH_OK;
}

berth_status bt_bookmark_check(const fit_state *self) {
    const berth_bookmark *mark = &trainer_of(self->model)->bookmark;
    const berth_fit_options *options = &self->options;
    bt_error *error = &self->model->context->error;
    int64_t rows = sample_count(&self->data->samples);
    int64_t batch_size = options->batch_size < rows ? options->batch_size : rows;
    if (mark->samples != rows || mark->batch_size != batch_size ||
        mark->shuffle != options->shuffle) {
        return FAIL_ARGUMENT(
            error,
            "cannot resume: the earlier fit had %" PRId64 " samples in batches of %" PRId64
            ", %s, and this one has %" PRId64 " in batches of %" PRId64 ", %s",
            mark->samples, mark->batch_size, mark->shuffle ? "shuffled" : "in order", rows,
            batch_size, options->shuffle ? "shuffled" : "in order");
    }
    if (mark->fingerprint != 0 && mark->fingerprint != self->fingerprint) {
        return FAIL_ARGUMENT(
            error,
            "cannot resume: the earlier fit had other data for training or validation, or another "
            "input scale or class weights; to train on from these weights, do not resume");
    }
    if (mark->epoch_steps > 0 &&
        !bt_scores_match_saved(&trainer_of(self->model)->scores, mark->totals, mark->total_count)) {
        return FAIL_ARGUMENT(
            error, "cannot resume within an epoch: the earlier fit had other losses or metrics");
    }
    return BERTH_OK;
}

/* A short last batch is left out, since a fit that ends early has none. */
static uint64_t digest_kernels(const epoch_runner *run) {
    const device_group *sharers = &runner_plan(run)->placement.device_group;
    uint64_t hash = HASH_START;
    for (int64_t rank = 0; sharers->ranks != NULL && rank < sharers->ranks->count; rank++) {
        division whole = {sharers->rank_shares, (size_t)sharers->ranks->count,
                          run->compiled.strategy.most_samples, 1};
        int64_t samples = sharers->rank_shares != NULL ? samples_of(whole, (size_t)rank) : 0;
        hash = bt_hash(hash, &samples, sizeof samples);
    }
    for (size_t i = 0; i < BATCH_STEPS; i++) {
        const berth_program *program = run->compiled.batches[FULL_BATCH].steps[i].program;
        for (size_t a = 0; program != NULL && a < program->plan.actions.count; a++) {
            const action *next = &program->plan.actions.items[a];
            if (next->node != NULL) {
                hash = bt_hash_text(hash, next->assignment->device->info.name);
                hash = bt_hash_text(hash, next->kernel.name);
            }
        }
    }
    return hash;
}

static void warn_of_changes(const berth_context *context, const berth_bookmark *earlier,
                            const berth_bookmark *now) {
    short_text change = {""};
    if (earlier->device != NULL && now->device != NULL &&
        strcmp(earlier->device, now->device) != 0) {
        bt_text_append(change.text, sizeof change.text, "ran on %.70s, and this one runs on %s",
                       earlier->device, now->device);
    } else if (earlier->micro_batch_size != now->micro_batch_size) {
        bt_text_append(change.text, sizeof change.text,
                       "took %" PRId64 " samples at a time, and this one takes %" PRId64,
                       earlier->micro_batch_size, now->micro_batch_size);
    } else if (earlier->threads != now->threads) {
        bt_text_append(change.text, sizeof change.text,
                       "had %" PRId64 " CPU threads, and this one has %" PRId64, earlier->threads,
                       now->threads);
    } else if (earlier->kernels != now->kernels) {
        bt_text_append(change.text, sizeof change.text, "had other hardware, kernels or ranks");
    } else {
        return;
    }
    bt_context_log(
        context, BERTH_LOG_WARNING,
        "the earlier fit %s, so the results will not be bit for bit those of an unbroken fit",
        change.text);
}

static int64_t cpu_threads(const plan *layout) {
    for (size_t i = 0; i < layout->slots.count; i++) {
        const device *place = layout->slots.items[i]->device;
        if (place->backend_index == CPU_BACKEND) {
            return place->info.threads;
        }
    }
    return 0;
}

berth_status bt_bookmark_describe(fit_state *self, const berth_bookmark *earlier) {
    const epoch_runner *run = &self->training;
    const plan *layout = runner_plan(run);
    berth_bookmark *mark = &self->mark;
    mark->size = sizeof *mark;
    /* A run whose data was never checked stays one, and so is split as it began. */
    bool is_unchecked =
        earlier != NULL && earlier->fingerprint == 0 && self->options.validation_split > 0;
    mark->fingerprint = is_unchecked ? 0 : self->fingerprint;
    mark->samples = run->rows;
    mark->batch_size = run->batch_size;
    mark->shuffle = self->options.shuffle;
    mark->micro_batch_size = run->compiled.strategy.most_samples;
    short_text sharers = bt_device_group_name_with_shares(&layout->placement.device_group);
    mark->device = layout->placement.device_group.count > 1
                       ? sharers.text
                       : (layout->placement.is_split ? NULL : default_device(layout)->info.id);
    mark->threads = cpu_threads(layout);
    mark->kernels = digest_kernels(run);
    if (earlier != NULL) {
        warn_of_changes(self->model->context, earlier, mark);
    }
    mark->total_count = mark->epoch_steps > 0 ? mark->total_count : 0;
    TRY(take_in(self->model, mark, bt_scores_saved_count(&trainer_of(self->model)->scores)));
    bt_scores_end_saved(&trainer_of(self->model)->scores, (float *)mark->totals);
    return BERTH_OK;
}

void bt_bookmark_publish(fit_state *self, bool with_totals) {
    const score_set *scores = &trainer_of(self->model)->scores;
    if (with_totals) {
        memcpy((float *)self->mark.totals, scores->read_back, scores->float_count * sizeof(float));
    }
    self->mark.total_count = self->mark.epoch_steps > 0 ? bt_scores_saved_count(scores) : 0;
    trainer_of(self->model)->bookmark = self->mark;
}

static short_text name_score_state(const char *score) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "score/%s", score);
    return name;
}

berth_status bt_bookmark_keep_scores(const fit_state *self) {
    berth_model *model = self->model;
    bool is_needed = false;
    for (size_t i = 0; i < trainer_of(model)->kept.count; i++) {
        is_needed |= trainer_of(model)->kept.items[i]->name[0] != '.';
    }
    for (size_t i = 0; is_needed && i < self->scores->count; i++) {
        TRY(berth_model_keep_state(model, name_score_state(self->scores->names[i]).text,
                                   &self->values[i], sizeof(double)));
    }
    return BERTH_OK;
}

berth_status bt_bookmark_recall_scores(fit_state *self) {
    fit_record *record = trainer_of(self->model)->history;
    berth_scores *scores = bt_region_alloc(&record->memory, 1, sizeof *scores);
    double *values = bt_region_alloc(&record->memory, record->blank.count, sizeof *values);
    if (scores == NULL || values == NULL) {
        return FAIL_MEMORY(&self->model->context->error);
    }
    *scores = record->blank;
    scores->values = values;
    for (size_t i = 0; i < scores->count; i++) {
        const double *kept = berth_model_recall_state(
            self->model, name_score_state(scores->names[i]).text, sizeof *kept);
        values[i] = kept != NULL ? *kept : NAN;
    }
    self->progress.scores = scores;
    return BERTH_OK;
}
