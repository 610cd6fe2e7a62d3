/* Cuts a batch into parts, and makes their steps. */
#include "model/step/batch.h"
#include "base/numbers.h"

/* The batch statistics of one sample would leave nothing of it, and states are for whole batches.
 */
int64_t bt_least_part(const berth_model *model, step_mode mode) {
    if (model->states.count > 0) {
        return berth_model_state_batch_size(model);
    }
    for (size_t i = 0; mode == STEP_TRAIN && i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight_is_moving(weight)) {
            return 2;
        }
    }
    return 1;
}

static int64_t count_parts(const berth_model *model, const step_spec *spec, const strategy *how) {
    int64_t most_parts = max_of(spec->batch_size / bt_least_part(model, spec->mode), 1);
    return min_of(divide_up(spec->batch_size, how->most_samples), most_parts);
}

int64_t bt_part_size(const berth_model *model, const step_spec *spec, const strategy *how) {
    return divide_up(spec->batch_size, count_parts(model, spec, how));
}

static berth_status plan_step(berth_model *model, step_spec spec, const strategy *how, step *self) {
    spec.device_group = &how->placing.given.device_group;
    TRY(bt_step_build(model, spec, self));
    return bt_program_plan(step_computation(model, self), &how->placing, (compile_options){0},
                           &self->program);
}

/* One of the steps besides the larger part's, which is named after its role. */
static berth_status plan_other_step(berth_model *model, step_spec spec, const strategy *how,
                                    const char *role, step *self) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "%s, %s", spec.name, role);
    spec.name = name.text;
    return plan_step(model, spec, how, self);
}

berth_status bt_batch_plan(berth_model *model, step_spec spec, strategy how, part_sums *sums,
                           batch_steps *self) {
    *self = (batch_steps){spec.batch_size, count_parts(model, &spec, &how)};
    if (self->part_count == 1) {
        return plan_step(model, spec, &how, &self->steps[LARGER_PART]);
    }
    TRY(bt_sums_prepare(sums, model, self->part_count));
    spec.sums = sums;
    spec.whole_size = self->size;
    spec.batch_size = divide_up(self->size, self->part_count);
    TRY(plan_step(model, spec, &how, &self->steps[LARGER_PART]));
    bt_request_follow(&how.placing, &batch_program(self)->plan);
    if (self->size % self->part_count != 0) {
        spec.batch_size--;
        TRY(plan_other_step(model, spec, &how, "smaller part", &self->steps[SMALLER_PART]));
    }
    if (spec.mode != STEP_TRAIN && !sums->drew_random) {
        return BERTH_OK;
    }
    spec.batch_size = 0;
    return plan_other_step(model, spec, &how, "update", &self->steps[CLOSING_STEP]);
}

void bt_batch_free(batch_steps *self) {
    for (size_t s = BATCH_STEPS; s-- > 0;) {
        bt_step_free(&self->steps[s]);
    }
    *self = (batch_steps){0};
}

batch_part bt_batch_part(const batch_steps *self, int64_t index) {
    if (index >= self->part_count) {
        const step *closing = &self->steps[CLOSING_STEP];
        return (batch_part){index == self->part_count && closing->program != NULL ? closing : NULL,
                            self->size};
    }
    int64_t larger_count = (self->size - 1) % self->part_count + 1;
    const step *own = &self->steps[index < larger_count ? LARGER_PART : SMALLER_PART];
    return (batch_part){own, index * part_size(self) - max_of(index - larger_count, 0),
                        own->spec.batch_size};
}
