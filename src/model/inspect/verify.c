/* Verifies one of a model's steps. */
#include "core/measure/verify.h"

#include "base/numbers.h"
#include "model/data/samples.h"
#include "model/step/job.h"

static berth_status choose_samples(berth_model *model, const berth_samples *given, step_spec *spec,
                                   region *memory, berth_samples *samples) {
    bool scored = spec->mode != STEP_PREDICT;
    TRY(bt_check_batch_size(model, spec->batch_size));
    if (given == NULL) {
        return bt_samples_make_up(model, spec->batch_size, scored, memory, samples);
    }
    TRY(bt_samples_read(samples, given, &model->context->error));
    spec->batch_size = min_of(spec->batch_size, sample_count(samples));
    return scored ? bt_check_samples(model, samples, "", NULL, 0)
                  : bt_check_inputs(model, samples, "");
}

static berth_status verify(berth_model *model, const berth_samples *given, step_spec spec,
                           region *memory, step *run, region *kept, berth_verification *result) {
    berth_samples samples;
    TRY(choose_samples(model, given, &spec, memory, &samples));
    spec.samples = &samples;
    placement_request request = model_placing(model, 0);
    request.is_dry = true;
    TRY(bt_step_build(model, spec, run));
    TRY(bt_program_plan(step_computation(model, run), &request, (compile_options){.stepwise = true},
                        &run->program));
    shortfall lack;
    TRY(bt_programs_load(&run->program, 1, &lack));
    TRY(bt_model_initialize(model));
    TRY(bt_step_write(run, &samples, 0));
    result->batch_size = spec.batch_size;
    return bt_program_verify(run->program, kept, result);
}

berth_status berth_model_verify(berth_model *model, const berth_samples *samples,
                                int64_t batch_size, const berth_verification **result) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_report(model, NEEDED_TO_TRAIN));
    TRY(bt_model_check(model, STEP_PREDICT));
    REQUIRE(model->context, result);
    *result = NULL;
    region *kept = NULL;
    TRY(bt_model_renew_result(model, RESULT_VERIFICATION, &kept));
    berth_verification *made = bt_region_alloc(kept, 1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    step_spec spec = {bt_model_usual_mode(model), "verify", batch_size};
    region memory = {0};
    step run = {0};
    berth_status status = verify(model, samples, spec, &memory, &run, kept, made);
    bt_step_free(&run);
    bt_region_free(&memory);
    *result = status == BERTH_OK ? made : NULL;
    return status;
}
