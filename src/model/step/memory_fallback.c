/* Picks the next remedy for a lack of memory, and puts the remedies into words. */
#include "model/step/memory_fallback.h"

#include <inttypes.h>

#include "base/numbers.h"

static bool should_stream(const shortfall *lack, bool can_shrink) {
    const int64_t large_share = 4;
    return lack->data_bytes > 0 &&
           (!can_shrink || lack->data_bytes >= lack->needed - lack->available ||
            lack->data_bytes > lack->available / large_share);
}

/* What does not last is nearly in proportion to the samples. */
static int64_t samples_that_fit(const shortfall *lack, int64_t samples) {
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

/* A device that "auto" chose is kept, or each remedy could lead to another. */
bool bt_use_less_memory(const berth_model *model, const batch_steps *refused, const shortfall *lack,
                        strategy *how, memory_causes *causes) {
    assignment *given = &how->placing.given.by_default;
    *given = given->device != NULL ? *given : batch_program(refused)->plan.placement.by_default;
    int64_t least = bt_least_part(model, refused->steps[LARGER_PART].spec.mode);
    int64_t samples = min_of(part_size(refused), how->most_samples);
    bool can_shrink = samples > least && !must_stay_whole(refused);
    if (!how->streams && should_stream(lack, can_shrink)) {
        causes->streaming = lack->figures;
        how->streams = true;
        return true;
    }
    if (!can_shrink) {
        return false;
    }
    causes->parts = causes->parts.text[0] == '\0' ? lack->figures : causes->parts;
    how->most_samples = clamp_to(samples_that_fit(lack, samples), least, samples - 1);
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

/* Whether a loss is a mean over the places that a mask leaves. */
static bool divides_by_places(const berth_model *model) {
    const output_goals *goals = trainer_of(model)->scores.outputs;
    bool found = false;
    for (size_t o = 0; goals != NULL && o < model->outputs.count; o++) {
        const berth_config *loss = goals[o].view.loss;
        found |= model->outputs.items[o]->has_mask && loss != NULL &&
                 option_integer(loss, "reduction") != REDUCE_SUM;
    }
    return found;
}

/* A loss that is taken over a batch as a whole, or NULL. */
static const berth_config *joining_loss(const berth_model *model) {
    for (size_t o = 0; o < model->outputs.count; o++) {
        if (bt_output_joins_samples(model, o)) {
            return trainer_of(model)->scores.outputs[o].view.loss;
        }
    }
    return NULL;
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
    if (mode != STEP_PREDICT && divides_by_places(model)) {
        return "The loss of an output with a mask is a mean over each micro-batch's own places, so "
               "results differ from those of whole batches";
    }
    if (mode != STEP_PREDICT && joining_loss(model) != NULL) {
        return "A loss that depends on all of a batch's samples sees each micro-batch alone, so "
               "results differ from those of whole batches";
    }
    return "Results are the same but for rounding";
}

void bt_report_memory_causes(const berth_model *model, const batch_steps *made,
                             const memory_causes *causes) {
    const berth_context *context = model->context;
    const char *name = batch_program(made)->plan.graph->name;
    step_mode mode = made->steps[LARGER_PART].spec.mode;
    if (causes->streaming.text[0] != '\0') {
        bt_context_log(context, BERTH_LOG_INFO,
                       "%s streams its data from the host, since with a copy of it it needs %s",
                       name, causes->streaming.text);
    }
    if (causes->parts.text[0] != '\0') {
        bt_context_log(context, BERTH_LOG_WARNING,
                       "%s needs %s. So each batch of %" PRId64 " runs as %" PRId64
                       " micro-batches of up to %" PRId64 "%s. %s",
                       name, causes->parts.text, made->size, made->part_count, part_size(made),
                       mode == STEP_TRAIN ? ", whose gradients are summed for one update" : "",
                       bt_parts_consequence(model, mode));
    }
}

berth_status bt_fail_to_fit(berth_model *model, const batch_steps *refused, const shortfall *lack) {
    int64_t samples = part_size(refused);
    if (samples > 1 && must_stay_whole(refused)) {
        const berth_config *loss = joining_loss(model);
        const char *other = loss != NULL ? loss->class->short_name : "of an output with a mask";
        return FAIL(&model->context->error, BERTH_ERROR_MEMORY,
                    "%s needs %s, and micro-batches would change the loss %s; use a smaller batch, "
                    "or set a micro-batch size",
                    batch_program(refused)->plan.graph->name, lack->figures.text,
                    divides_by_weights(model) ? "mean_with_sample_weight" : other);
    }
    return FAIL(&model->context->error, BERTH_ERROR_MEMORY,
                "the model does not fit: even for %" PRId64 " sample%s at a time, %s needs %s",
                samples, samples == 1 ? "" : "s", batch_program(refused)->plan.graph->name,
                lack->figures.text);
}
