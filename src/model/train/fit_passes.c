/* Makes a fit's passes, for its devices and its ranks. */
#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "base/numbers.h"
#include "core/device/trust.h"
#include "model/distributed/sharing.h"
#include "model/train/arrays.h"
#include "model/train/fit.h"

/* "auto" takes the earlier fit's device again, if that is there. */
static berth_status find_earlier_home(const berth_model *model, const berth_bookmark *earlier,
                                      assignment *home) {
    assignment found;
    TRY(bt_select_named(model->context, model->device, &found));
    if (found.device == NULL && earlier->device != NULL &&
        bt_select_named(model->context, earlier->device, &found) == BERTH_OK &&
        (found.device == NULL || !is_refused(found.device))) {
        *home =
            (assignment){found.device, CAUSE_FOLLOWS, {"auto: the fit that it resumes ran there"}};
    }
    return BERTH_OK;
}

static int64_t hardware_digest(const device_group *sharers) {
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < sharers->count; i++) {
        const berth_device_info *info = &sharers->devices[i]->info;
        hash = bt_hash(bt_hash_text(hash, info->name), &info->threads, sizeof info->threads);
    }
    return (int64_t)hash;
}

/* Ranks with the same hardware get equal shares, and so need not be measured. */
static berth_status share_among_ranks(fit_state *self, const device_group_request *request,
                                      berth_status status) {
    const double speed_unit = 1e-6;
    berth_model *model = self->model;
    TRY(bt_ranks_meet(model, status, (int64_t[RANK_FACTS]){hardware_digest(&self->device_group)}));
    if (bt_ranks_dissenter(model, 0) > 0) {
        double speed = 0;
        status = bt_device_group_speed(request, &self->device_group, &speed);
        TRY(bt_ranks_meet(model, status, (int64_t[RANK_FACTS]){llround(speed / speed_unit) + 1}));
        for (int64_t rank = 0; rank < trainer_of(model)->ranks.view.count; rank++) {
            trainer_of(model)->ranks.shares[rank] =
                (double)trainer_of(model)->ranks.words[rank].facts[0];
        }
        self->device_group.rank_shares = trainer_of(model)->ranks.shares;
    }
    self->device_group.ranks = bt_model_ranks(model);
    return BERTH_OK;
}

static berth_status find_device_group(fit_state *self, const pass_spec *spec,
                                      const berth_bookmark *earlier) {
    berth_model *model = self->model;
    const berth_ranks *ranks = bt_model_ranks(model);
    int64_t rows = sample_count(&self->data->samples);
    int64_t batch_size = min_of(spec->batch_size, rows);
    int64_t at_once = spec->most_samples > 0 ? min_of(spec->most_samples, batch_size) : batch_size;
    bool is_pinned = false;
    for (size_t i = 0; i < model->pins.count; i++) {
        is_pinned |= model->pins.items[i].device != NULL;
    }
    device_group_request request = {model,
                                    divide_up(at_once, ranks != NULL ? ranks->count : 1),
                                    bt_job_steps(spec, divide_up(rows, batch_size)),
                                    BERTH_EFFORT_MEASURE,
                                    .may_choose = !is_pinned && at_once == batch_size,
                                    .needs_device = ranks != NULL,
                                    .earlier = earlier != NULL ? earlier->device : NULL};
    /* A bookmark has the devices of rank 0. */
    request.earlier = trainer_of(model)->ranks.view.rank == 0 ? request.earlier : NULL;
    berth_figure expected;
    berth_status status = bt_find_device_group(&request, &self->device_group, &expected);
    return ranks != NULL ? share_among_ranks(self, &request, status) : status;
}

static void warn_of_other_rank(const fit_state *self, int64_t most_samples) {
    const berth_model *model = self->model;
    int64_t rank = 0;
    while (trainer_of(model)->ranks.words[rank].facts[0] != most_samples) {
        rank++;
    }
    if (rank != trainer_of(model)->ranks.view.rank) {
        bt_context_log(model->context, BERTH_LOG_WARNING,
                       "rank %" PRId64 " lacks the memory for its share, so all run each batch as "
                       "micro-batches of up to %" PRId64 ". %s",
                       rank, most_samples, bt_parts_consequence(model, STEP_TRAIN));
    }
}

/* Ranks exchange in step, so all take the micro-batches of the one with the least room. */
static berth_status make_training(fit_state *self, pass_spec spec) {
    berth_model *model = self->model;
    for (;;) {
        berth_status status = bt_pass_create(model, &spec, &self->training);
        TRY(bt_ranks_meet(model, status, (int64_t[RANK_FACTS]){self->training.most_samples}));
        if (bt_model_ranks(model) == NULL || bt_ranks_dissenter(model, 0) == 0) {
            return BERTH_OK;
        }
        spec.most_samples = bt_ranks_least(model, 0);
        warn_of_other_rank(self, spec.most_samples);
        bt_pass_free(&self->training);
    }
}

/* Each rank takes a run of whole batches, which may be empty. */
static berth_status take_own_batches(fit_state *self, const berth_dataset **data) {
    const berth_ranks *ranks = bt_model_ranks(self->model);
    int64_t rows = sample_count(&(*data)->samples);
    int64_t size = self->options.batch_size;
    division batches = {self->device_group.rank_shares, (size_t)ranks->count, divide_up(rows, size),
                        1};
    self->validation_before = bt_samples_before(batches, (size_t)ranks->rank);
    self->validation_after = batches.total - bt_samples_before(batches, (size_t)ranks->rank + 1);
    int64_t first = self->validation_before * size;
    int64_t end = min_of((batches.total - self->validation_after) * size, rows);
    TRY(end > first ? bt_dataset_slice(*data, (*data)->name, first, end - first,
                                       &self->parts[OWN_VALIDATION_PART])
                    : BERTH_OK);
    *data = self->parts[OWN_VALIDATION_PART];
    return BERTH_OK;
}

static berth_status make_validation(fit_state *self) {
    const berth_dataset *data = self->options.validation;
    pass_spec spec = {STEP_EVALUATE, data, self->options.batch_size,
                      .leader = pass_plan(&self->training)};
    TRY(data != NULL ? bt_check_pass(self->model, &spec) : BERTH_OK);
    TRY(data != NULL && bt_model_ranks(self->model) != NULL ? take_own_batches(self, &data)
                                                            : BERTH_OK);
    if (data == NULL) {
        return BERTH_OK;
    }
    bool has_parts = self->training.most_samples < self->training.batch_size;
    spec.data = data;
    spec.most_samples = has_parts ? self->training.most_samples : 0;
    return bt_pass_create(self->model, &spec, &self->validation);
}

berth_status bt_fit_make_passes(fit_state *self, int32_t lap, int64_t first_step,
                                const berth_bookmark *earlier) {
    const berth_fit_options *options = &self->options;
    pass_spec spec = {.mode = STEP_TRAIN,
                      .data = self->data,
                      .batch_size = options->batch_size,
                      .max_steps = options->max_steps,
                      .epochs = options->epochs,
                      .shuffle = options->shuffle,
                      .first_lap = lap,
                      .first_step = first_step,
                      .class_weights = options->class_weights,
                      .class_count = options->class_count,
                      .most_samples = options->micro_batch_size,
                      .device_group = &self->device_group};
    if (earlier != NULL) {
        spec.most_samples = spec.most_samples > 0 ? spec.most_samples : earlier->micro_batch_size;
        TRY(find_earlier_home(self->model, earlier, &spec.home));
        spec.keeps_kernels = true;
    }
    TRY(bt_check_pass(self->model, &spec));
    TRY(find_device_group(self, &spec, earlier));
    TRY(make_training(self, spec));
    bt_model_note_training(self->model, default_device(pass_plan(&self->training)));
    berth_status status = make_validation(self);
    bool draws = self->validation.batches[FULL_BATCH].steps[LARGER_PART].draws;
    TRY(bt_ranks_meet(self->model, status, (int64_t[RANK_FACTS]){!draws}));
    self->validation_draws = bt_ranks_least(self->model, 0) == 0;
    return BERTH_OK;
}
