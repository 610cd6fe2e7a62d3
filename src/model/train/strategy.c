/* Chooses how a job will run: its devices and their shares, its ranks' shares, the size of its
 * micro-batches, and whether its data streams. */
#include <math.h>

#include "base/hash.h"
#include "base/numbers.h"
#include "core/device/trust.h"
#include "model/distributed/ranks.h"
#include "model/distributed/sharing.h"
#include "model/train/compiled_job.h"

/* "auto" takes the earlier fit's device again, if that is there. */
static berth_status take_earlier_device(const model_job *job, placement_request *placing) {
    berth_context *context = job->model->context;
    const char *earlier = job->earlier->device;
    assignment found;
    TRY(bt_select_named(context, placing->device_name, &found));
    if (found.device == NULL && earlier != NULL &&
        bt_select_named(context, earlier, &found) == BERTH_OK &&
        (found.device == NULL || !is_refused(found.device))) {
        placing->given.by_default =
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
static berth_status share_among_ranks(const device_group_request *request, berth_status status,
                                      device_group *sharers) {
    const double speed_unit = 1e-6;
    berth_model *model = request->model;
    rank_group *ranks = &trainer_of(model)->ranks;
    TRY(bt_ranks_meet(model, status, (int64_t[RANK_FACTS]){hardware_digest(sharers)}));
    if (bt_ranks_dissenter(model, 0) > 0) {
        double speed = 0;
        status = bt_device_group_speed(request, sharers, &speed);
        TRY(bt_ranks_meet(model, status, (int64_t[RANK_FACTS]){llround(speed / speed_unit) + 1}));
        for (int64_t rank = 0; rank < ranks->view.count; rank++) {
            ranks->shares[rank] = (double)ranks->words[rank].facts[0];
        }
        sharers->rank_shares = ranks->shares;
    }
    sharers->ranks = &ranks->view;
    return BERTH_OK;
}

static bool has_pins(const berth_model *model) {
    bool found = false;
    for (size_t i = 0; i < model->pins.count; i++) {
        found |= model->pins.items[i].device != NULL;
    }
    return found;
}

/* "auto" weighs several devices only for a fit, whose length is known, and for whole batches. */
static berth_status share_batches(const model_job *job, strategy *chosen) {
    const berth_ranks *ranks = bt_model_ranks(job->model);
    bool is_whole = chosen->most_samples == job->step.batch_size;
    /* A bookmark has the devices of rank 0. */
    bool resumes = job->earlier != NULL && (ranks == NULL || ranks->rank == 0);
    const device_group_request request = {
        job->model,
        divide_up(chosen->most_samples, ranks != NULL ? ranks->count : 1),
        job->steps,
        BERTH_EFFORT_MEASURE,
        .may_choose = job->data != NULL && is_whole && !has_pins(job->model),
        .needs_device = ranks != NULL,
        .earlier = resumes ? job->earlier->device : NULL};
    device_group sharers = {0};
    berth_figure expected;
    berth_status status = bt_find_device_group(&request, &sharers, &expected);
    TRY(ranks != NULL ? share_among_ranks(&request, status, &sharers) : status);
    bt_request_across(&chosen->placing, &sharers);
    return BERTH_OK;
}

berth_status bt_choose_strategy(const model_job *job, strategy *chosen) {
    int64_t asked = job->most_samples;
    asked = asked == 0 && job->earlier != NULL ? job->earlier->micro_batch_size : asked;
    *chosen = (strategy){model_placing(job->model, job->steps),
                         asked > 0 ? min_of(asked, job->step.batch_size) : job->step.batch_size,
                         .streams = job->data != NULL && job->data->tables == NULL};
    chosen->placing.may_shrink = true;
    TRY(job->earlier != NULL ? take_earlier_device(job, &chosen->placing) : BERTH_OK);
    TRY(job->step.mode == STEP_TRAIN ? share_batches(job, chosen) : BERTH_OK);
    if (job->follows != NULL) {
        bt_request_follow(&chosen->placing, job->follows);
    }
    return BERTH_OK;
}
