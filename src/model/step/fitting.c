/* Finds a way for a job's batches to fit in memory, and says what it had to give up. */
#include <inttypes.h>

#include "base/numbers.h"
#include "model/step/batch.h"

typedef struct {
    berth_model *model;
    batch_fitting *fitting;
    short_text why_streams; /* The figures that first called for each remedy. */
    short_text why_parts;
} fitter;

static bool should_stream(const shortfall *lack, bool can_shrink) {
    const int64_t large_share = 4;
    return lack->data_bytes > 0 &&
           (!can_shrink || lack->data_bytes >= lack->needed - lack->available ||
            lack->data_bytes > lack->available / large_share);
}

/* What does not last is nearly in proportion to the samples. */
static int64_t fitting_samples(const shortfall *lack, int64_t samples) {
    if (lack->lasting >= lack->available) {
        return 0;
    }
    return (int64_t)((double)samples * (double)(lack->available - lack->lasting) /
                     (double)(lack->needed - lack->lasting));
}

/* Parts would each divide by their own weights, which is another loss. Only a caller who has asked
 * for parts gets that. */
static bool must_stay_whole(const batch_steps *refused) {
    return refused->part_count == 1 && refused->steps[LARGER_PART].divides_by_weights;
}

/* Changes the fitting to one that needs less, if there is any. */
static bool give_way(fitter *self, const batch_steps *refused, const shortfall *lack) {
    batch_fitting *fitting = self->fitting;
    const plan *layout = &batch_program(refused)->plan;
    if (!layout->is_named) {
        fitting->home = layout->placement.by_default;
    }
    int64_t least = bt_least_part(self->model, refused->steps[LARGER_PART].spec.mode);
    int64_t samples = min_of(part_size(refused), fitting->most_samples);
    bool can_shrink = samples > least && !must_stay_whole(refused);
    if (!fitting->streams && should_stream(lack, can_shrink)) {
        self->why_streams = lack->figures;
        fitting->streams = true;
        return true;
    }
    if (!can_shrink) {
        return false;
    }
    self->why_parts = self->why_parts.text[0] == '\0' ? lack->figures : self->why_parts;
    fitting->most_samples = clamp_to(fitting_samples(lack, samples), least, samples - 1);
    return true;
}

static bool divides_by_weights(const berth_model *model) {
    bool found = false;
    for (size_t o = 0; trainer_of(model)->scores.outputs != NULL && o < model->outputs.count; o++) {
        const berth_config *loss = trainer_of(model)->scores.outputs[o].view.loss;
        found |= loss != NULL && option_integer(loss, "reduction") == REDUCE_OVER_WEIGHTS;
    }
    return found;
}

const char *bt_parts_consequence(const berth_model *model, step_mode mode) {
    if (bt_least_part(model, mode) > 1) {
        return "BatchNormalization takes its statistics from each micro-batch alone, so they are "
               "noisier, and results differ from those of whole batches";
    }
    if (mode != STEP_PREDICT && divides_by_weights(model)) {
        return "The loss mean_with_sample_weight divides by each micro-batch's own weights, so "
               "results differ from those of whole batches";
    }
    return "Results are the same but for rounding";
}

static void report(const fitter *self, const batch_steps *made) {
    const berth_context *context = self->model->context;
    const char *name = batch_program(made)->plan.graph->name;
    step_mode mode = made->steps[LARGER_PART].spec.mode;
    if (self->why_streams.text[0] != '\0') {
        bt_context_log(context, BERTH_LOG_INFO,
                       "%s streams its data from the host, since with a copy of it it needs %s",
                       name, self->why_streams.text);
    }
    if (self->why_parts.text[0] != '\0') {
        bt_context_log(context, BERTH_LOG_WARNING,
                       "%s needs %s. So each batch of %" PRId64 " runs as %" PRId64
                       " micro-batches of up to %" PRId64 "%s. %s",
                       name, self->why_parts.text, made->size, made->part_count, part_size(made),
                       mode == STEP_TRAIN ? ", whose gradients are summed for one update" : "",
                       bt_parts_consequence(self->model, mode));
    }
}

static berth_status refuse(berth_model *model, const batch_steps *refused, const shortfall *lack) {
    int64_t samples = part_size(refused);
    if (samples > 1 && must_stay_whole(refused)) {
        return FAIL(&model->context->error, BERTH_ERROR_MEMORY,
                    "%s needs %s, and micro-batches would change the loss "
                    "mean_with_sample_weight; use a smaller batch, or set a micro-batch size",
                    batch_program(refused)->plan.graph->name, lack->figures.text);
    }
    return FAIL(&model->context->error, BERTH_ERROR_MEMORY,
                "the model does not fit: even for %" PRId64 " sample%s at a time, %s needs %s",
                samples, samples == 1 ? "" : "s", batch_program(refused)->plan.graph->name,
                lack->figures.text);
}

berth_status bt_make_fitting(berth_model *model, batch_maker maker, batch_fitting *fitting) {
    const batch_fitting first = *fitting;
    fitter self = {model, fitting};
    bool passed_over = false;
    for (;;) {
        shortfall lack = {0};
        berth_status status = maker.make(maker.user, fitting, &lack);
        if (status == BERTH_OK) {
            report(&self, maker.full);
        }
        if (bt_should_plan_again(model->context, status)) {
            continue;
        }
        if (lack.device == NULL) {
            return status;
        }
        passed_over |= batch_program(maker.full)->plan.passed_over;
        if (give_way(&self, maker.full, &lack)) {
            continue;
        }
        if (!passed_over) {
            return refuse(model, maker.full, &lack);
        }
        /* The slower route that has the room serves after all. */
        *fitting = first;
        fitting->shrinks = passed_over = false;
        self = (fitter){model, fitting};
    }
}
