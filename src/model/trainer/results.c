/* Keeps each thread's latest results. */
#include <stdlib.h>
#include <string.h>

#include "model/trainer/trainer.h"

struct thread_results {
    const void *thread;
    region memories[RESULT_KINDS];
    berth_scores scores;
    size_t score_room;
    struct thread_results *next;
};

static thread_results *own_results(berth_model *model) {
    thread_results **place = &trainer_of(model)->results;
    while (*place != NULL && (*place)->thread != bt_thread_identity()) {
        place = &(*place)->next;
    }
    if (*place == NULL && (*place = calloc(1, sizeof **place)) != NULL) {
        (*place)->thread = bt_thread_identity();
    }
    return *place;
}

berth_status bt_model_renew_result(berth_model *model, result_kind kind, region **memory) {
    thread_results *own = own_results(model);
    if (own == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    *memory = &own->memories[kind];
    bt_region_free(*memory);
    return BERTH_OK;
}

berth_status bt_model_hand_out_scores(berth_model *model, const berth_scores **scores) {
    const berth_scores *latest = &trainer_of(model)->scores.latest;
    thread_results *own = own_results(model);
    double *values = own == NULL ? NULL : (double *)own->scores.values;
    if (own != NULL && own->score_room < latest->count) {
        values = bt_region_alloc(&own->memories[RESULT_SCORES], latest->count, sizeof *values);
    }
    if (values == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    own->score_room = own->score_room < latest->count ? latest->count : own->score_room;
    own->scores = *latest;
    own->scores.values = memcpy(values, latest->values, latest->count * sizeof *values);
    *scores = &own->scores;
    return BERTH_OK;
}

void bt_model_drop_results(berth_model *model) {
    while (trainer_of(model)->results != NULL) {
        thread_results *own = trainer_of(model)->results;
        trainer_of(model)->results = own->next;
        for (size_t i = 0; i < RESULT_KINDS; i++) {
            bt_region_free(&own->memories[i]);
        }
        free(own);
    }
}
