/* Keeps the record of a model's latest fit. */
#include "model/train/history.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool note_device(fit_record *record, const char *id) {
    for (size_t i = 0; i < record->devices.count; i++) {
        if (record->devices.items[i] == id) {
            return true;
        }
    }
    return LIST_PUSH(record->devices, id);
}

static bool copy_names(fit_record *record, const score_set *scores, size_t count) {
    const char **names = bt_region_alloc(&record->memory, count, sizeof(const char *));
    bool *rising = bt_region_alloc(&record->memory, count, sizeof *rising);
    double *values = bt_region_alloc(&record->memory, count, sizeof *values);
    if (names == NULL || rising == NULL || values == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        names[i] = bt_region_copy(&record->memory, scores->names[i]);
        rising[i] = scores->higher_is_better[i];
        values[i] = NAN;
    }
    record->blank = (berth_scores){count, names, values, rising};
    return true;
}

static bool note_step(fit_record *record, const epoch_runner *training) {
    const step_spec *spec = &training->job.step;
    record->rows = training->rows;
    record->shuffle = spec->shuffle;
    record->class_count = spec->class_count;
    if (spec->class_count > 0) {
        record->class_weights = bt_region_alloc(&record->memory, spec->class_count, sizeof(double));
        if (record->class_weights == NULL) {
            return false;
        }
        memcpy(record->class_weights, spec->class_weights, spec->class_count * sizeof(double));
    }
    return true;
}

static bool note_devices(fit_record *record, const plan *layout) {
    size_t earlier_count = record->devices.count;
    const char **earlier = record->devices.items;
    record->devices.items = NULL;
    record->devices.count = record->devices.capacity = 0;
    bool noted = note_device(record, default_device(layout)->info.id);
    for (size_t replica = 0; noted && replica < layout->placement.device_group.count; replica++) {
        noted = note_device(record, layout->placement.device_group.devices[replica]->info.id);
    }
    for (size_t i = 0; noted && i < layout->slots.count; i++) {
        noted = note_device(record, layout->slots.items[i]->device->info.id);
    }
    for (size_t i = 0; noted && i < earlier_count; i++) {
        noted = note_device(record, earlier[i]);
    }
    free(earlier);
    return noted;
}

static bool note_shares(fit_record *record, const epoch_runner *training) {
    const device_group *sharers = &runner_plan(training)->placement.device_group;
    record->device_group = *sharers;
    record->view.rank_count = sharers->ranks != NULL ? sharers->ranks->count : 1;
    record->view.shares = NULL;
    if (!device_group_shares(sharers)) {
        return true;
    }
    int64_t *shares = bt_region_alloc(&record->memory, record->devices.count, sizeof *shares);
    if (shares != NULL) {
        bt_divide_batch(sharers, record->view.micro_batch_size,
                        bt_least_part(training->job.model, STEP_TRAIN), shares);
    }
    record->view.shares = shares;
    record->steps_apart = true;
    return shares != NULL;
}

/* Any devices that it had before go last. */
static bool note_placement(fit_record *record, const epoch_runner *training) {
    const plan *layout = runner_plan(training);
    berth_history *view = &record->view;
    bool noted = note_devices(record, layout);
    view->device_count = record->devices.count;
    view->devices = record->devices.items;
    view->reason = bt_region_copy(&record->memory, layout->placement.by_default.reason.text);
    view->batch_size = training->batch_size;
    view->micro_batch_size = part_size(&training->compiled.batches[FULL_BATCH]);
    view->streamed = runner_streams(training);
    record->steps_apart |= view->streamed || view->micro_batch_size < view->batch_size;
    return noted && note_shares(record, training) &&
           bt_record_placement(&record->placement, layout, &record->memory);
}

static bool fill(fit_record *record, const berth_model *model, const epoch_runner *training,
                 bool validates) {
    return copy_names(record, &trainer_of(model)->scores,
                      trainer_of(model)->scores.count * (validates ? 2 : 1)) &&
           note_step(record, training) && note_placement(record, training);
}

berth_status bt_history_start(berth_model *model, const epoch_runner *training, bool validates) {
    bt_model_drop_history(model);
    trainer_of(model)->history = calloc(1, sizeof *trainer_of(model)->history);
    if (trainer_of(model)->history == NULL ||
        !fill(trainer_of(model)->history, model, training, validates)) {
        bt_model_drop_history(model);
        return FAIL_MEMORY(&model->context->error);
    }
    return BERTH_OK;
}

berth_status bt_history_add_recovery(berth_model *model, const epoch_runner *training,
                                     const char *cause, int64_t first, int64_t end) {
    fit_record *record = trainer_of(model)->history;
    const plan *layout = runner_plan(training);
    const char *text = bt_region_format(
        &record->memory,
        "%s; the fit went on, on %s, from the weights that it had kept after step %" PRId64
        ", and ran %" PRId64 " step%s again",
        cause,
        layout->placement.device_group.count > 1
            ? bt_device_group_name(&layout->placement.device_group).text
            : default_device(layout)->info.id,
        first, end - first, end - first == 1 ? "" : "s");
    if (!note_placement(record, training) || !LIST_PUSH(record->recoveries, text)) {
        return FAIL_MEMORY(&model->context->error);
    }
    record->view.recovery_count = record->recoveries.count;
    record->view.recoveries = record->recoveries.items;
    record->steps_apart = true;
    bt_context_log(model->context, BERTH_LOG_WARNING, "%s", text);
    return BERTH_OK;
}

berth_status bt_history_add_epoch(berth_model *model, berth_scores **scores, double **values) {
    fit_record *record = trainer_of(model)->history;
    *scores = bt_region_alloc(&record->memory, 1, sizeof **scores);
    *values = bt_region_alloc(&record->memory, record->blank.count, sizeof **values);
    if (*scores == NULL || *values == NULL || !LIST_PUSH(record->epochs, *scores)) {
        return FAIL_MEMORY(&model->context->error);
    }
    record->view.epochs = record->epochs.items;
    **scores = record->blank;
    (*scores)->count = trainer_of(model)->scores.count;
    (*scores)->values = *values;
    return BERTH_OK;
}
