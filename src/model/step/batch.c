/* Cuts a batch into parts, and makes their steps. */
#include "model/step/batch.h"
#include "base/numbers.h"

/* The batch statistics of one sample would leave nothing of it. */
int64_t bt_least_part(const berth_model *model, step_mode mode) {
    for (size_t i = 0; mode == STEP_TRAIN && i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight->spec.follows_batches && option_flag(weight->layer->config, "trainable")) {
            return 2;
        }
    }
    return 1;
}

static int64_t count_parts(const berth_model *model, const step_spec *spec,
                           const batch_fitting *fitting) {
    int64_t most_parts = max_of(spec->batch_size / bt_least_part(model, spec->mode), 1);
    return min_of(divide_up(spec->batch_size, fitting->most_samples), most_parts);
}

int64_t bt_part_size(const berth_model *model, const step_spec *spec,
                     const batch_fitting *fitting) {
    return divide_up(spec->batch_size, count_parts(model, spec, fitting));
}

static step_spec follower(const batch_steps *self, step_spec spec, const char *role,
                          short_text *name) {
    *name = (short_text){""};
    bt_text_append(name->text, sizeof name->text, "%s, %s", spec.name, role);
    spec.name = name->text;
    spec.leader = &batch_program(self)->plan;
    spec.runs = 0;
    return spec;
}

berth_status bt_batch_plan(berth_model *model, step_spec spec, const batch_fitting *fitting,
                           part_sums *sums, batch_steps *self) {
    *self = (batch_steps){spec.batch_size, count_parts(model, &spec, fitting)};
    spec.shrinks = fitting->shrinks;
    spec.home = fitting->home.device != NULL ? &fitting->home : NULL;
    if (self->part_count == 1) {
        return bt_step_plan(model, spec, &self->steps[LARGER_PART]);
    }
    TRY(bt_sums_prepare(sums, model, self->part_count));
    spec.sums = sums;
    spec.whole_size = self->size;
    spec.batch_size = divide_up(self->size, self->part_count);
    spec.runs = min_of(spec.runs, INT64_MAX / self->part_count) * self->part_count;
    TRY(bt_step_plan(model, spec, &self->steps[LARGER_PART]));
    short_text name;
    if (self->size % self->part_count != 0) {
        step_spec smaller = follower(self, spec, "smaller part", &name);
        smaller.batch_size--;
        TRY(bt_step_plan(model, smaller, &self->steps[SMALLER_PART]));
    }
    if (spec.mode != STEP_TRAIN && !sums->drew_random) {
        return BERTH_OK;
    }
    step_spec closing = follower(self, spec, "update", &name);
    closing.batch_size = 0;
    return bt_step_plan(model, closing, &self->steps[CLOSING_STEP]);
}

berth_status bt_batches_build(berth_model *model, batch_steps *batches, size_t count,
                              shortfall *lack) {
    berth_program *programs[MAX_BUILT_TOGETHER];
    size_t program_count = 0;
    for (size_t b = 0; b < count; b++) {
        for (size_t s = 0; s < BATCH_STEPS; s++) {
            if (batches[b].steps[s].program != NULL) {
                programs[program_count++] = batches[b].steps[s].program;
            }
        }
    }
    TRY(bt_programs_build(programs, program_count, lack));
    /* Only now, so that a model which is too large is refused before it is filled. */
    return bt_model_initialize(model);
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
