/* Tunes the kernels of one of a model's steps. */
#include "core/auto/autotune/autotune.h"
#include "model/data/samples.h"
#include "model/step/job.h"

/* It is placed as for a long job, where start-up does not count. */
enum { LONG_JOB_STEPS = 1000000 };

static berth_status tune(berth_model *model, double seconds, step *planned, region *memory,
                         berth_tuning *result) {
    placement_request request = model_placing(model, LONG_JOB_STEPS);
    request.is_dry = true;
    TRY(bt_step_build(model, (step_spec){bt_model_usual_mode(model), "a step", result->batch_size},
                      planned));
    TRY(bt_program_plan(step_computation(model, planned), &request, (compile_options){0},
                        &planned->program));
    return bt_autotune_afresh(&planned->program->plan, seconds, memory, result);
}

berth_status berth_model_tune(berth_model *model, int64_t batch_size, double seconds,
                              const berth_tuning **result) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_report(model, NEEDED_TO_TRAIN));
    TRY(bt_model_check_idle(model));
    TRY(bt_model_check(model, STEP_PREDICT));
    REQUIRE(model->context, result);
    bt_error *error = &model->context->error;
    *result = NULL;
    TRY(bt_check_batch_size(model, batch_size));
    if (!(seconds > 0)) {
        return FAIL_ARGUMENT(error, "a search needs more than 0 seconds, not %g", seconds);
    }
    if (model->context->options.deterministic) {
        return FAIL_ARGUMENT(error, "tuning chooses by timing, which \"deterministic\" forbids");
    }
    bt_model_drop_programs(model);
    region *memory = NULL;
    TRY(bt_model_renew_result(model, RESULT_TUNING, &memory));
    berth_tuning *made = bt_region_alloc(memory, 1, sizeof *made);
    if (made == NULL) {
        return FAIL_MEMORY(error);
    }
    made->batch_size = batch_size;
    step planned = {0};
    berth_status status = tune(model, seconds, &planned, memory, made);
    bt_step_free(&planned);
    *result = status == BERTH_OK ? made : NULL;
    return status;
}
