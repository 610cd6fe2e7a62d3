/* Takes a graph through its stages: place, compile, tune and load. */
#include "core/auto/program.h"

#include "base/options.h"
#include "core/auto/autotune/autotune.h"
#include "core/auto/placement/search.h"

/* What the application can do about an op that was declined; or NULL if the op may go elsewhere. */
static const char *remedy_for_declined(const plan *failed, const placement_request *request) {
    const placement *where = &failed->placement;
    if (failed->declines_pin) {
        return "; its layer is pinned there, so move or remove the pin";
    }
    if (device_group_shares(&where->device_group)) {
        return "; a device that shares a batch must run every op";
    }
    if (placement_is_named(where) && !request->allow_fallback) {
        return "; allow fallback, or choose another device";
    }
    return where->by_default.cause == CAUSE_TRIAL ? "" : NULL;
}

/* Devices nearly always run what they are given, so it is the compiler that first asks them. */
static berth_status place_and_compile(placer *placing, compile_options options,
                                      berth_program **program) {
    const computation source = plan_source(&placing->pruned);
    bt_error *error = &source.graph->context->error;
    TRY(bt_place(placing));
    berth_status status = bt_program_compile(source, &placing->result, options, program);
    if (status != BERTH_ERROR_UNSUPPORTED) {
        return status;
    }
    const char *remedy = remedy_for_declined(&(*program)->plan, &placing->request);
    if (remedy != NULL) {
        bt_text_append(error->message, sizeof error->message, "%s", remedy);
        return status;
    }
    TRY(bt_place_with_fallback(placing));
    berth_program_destroy(*program);
    return bt_program_compile(source, &placing->result, options, program);
}

/* Opening the placer rewrites the graph, so that placement and its trials see what will run. */
berth_status bt_program_plan(computation source, const placement_request *request,
                             compile_options options, berth_program **program) {
    double start = bt_context_now(source.graph->context);
    *program = NULL;
    placer placing = {0};
    berth_status status = bt_placer_open(&placing, source, request);
    status = status != BERTH_OK ? status : place_and_compile(&placing, options, program);
    bt_placer_close(&placing);
    if (*program != NULL) {
        (*program)->planned_at = start;
    }
    return status;
}

/* Only what fits is worth tuning. Other kernels may need more scratch memory, so loading checks the
 * budget again. */
berth_status bt_programs_build(berth_program *const *programs, size_t count, int64_t sure_runs,
                               shortfall *lack) {
    plan *first = &programs[0]->plan;
    bool pays = false;
    TRY(bt_autotune_pays(first, sure_runs, &pays));
    if (pays) {
        TRY(bt_programs_check_budget(programs, count, lack));
        TRY(bt_autotune(first, sure_runs));
        TRY(bt_recompile(first));
    }
    return bt_programs_load(programs, count, lack);
}

/* Each device gets a share in proportion to its predicted speed on the whole step. */
static berth_status settle_shares(computation source, device_group *group) {
    const placement_request request = {group->devices[0]->info.id, .is_dry = true};
    placer placing = {0};
    placement_search search = {0};
    berth_status status = bt_placer_open(&placing, source, &request);
    if (status == BERTH_OK) {
        status = bt_search_open(&search, &placing,
                                (search_scope){BERTH_EFFORT_PREDICT, .sharers = group});
    }
    for (size_t i = 0; status == BERTH_OK && i < group->count; i++) {
        const candidate_placement *alone = bt_candidate_on(&search, group->devices[i]);
        group->shares[i] = alone != NULL ? 1 / (step_seconds(&alone->predicted) + 1e-9) : 0;
    }
    bt_search_close(&search);
    bt_placer_close(&placing);
    return status;
}

static berth_status share_batch(computation source, placement_request *request) {
    device_group group;
    TRY(bt_select_device_group(source.graph->context, request->device_name, &group));
    TRY(group.count > 1 && group.shares[0] == 0 ? settle_shares(source, &group) : BERTH_OK);
    bt_request_across(request, &group);
    return BERTH_OK;
}

berth_status berth_program_create(berth_graph *graph, berth_tensor *const *outputs,
                                  size_t output_count, const berth_program_options *options,
                                  berth_program **program) {
    HOLD(CONTEXT_OF(graph));
    if (program != NULL) {
        *program = NULL;
    }
    if (graph == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(graph->context, program);
    berth_program_options settings = berth_program_defaults();
    TRY(bt_options_read(&settings, sizeof settings, options, &graph->context->error));
    const computation source = {graph, outputs, output_count};
    placement_request request = {settings.device, settings.allow_fallback, settings.expected_runs};
    TRY(graph->batch_size > 0 ? share_batch(source, &request)
                              : bt_expect_one_device(graph->context, settings.device,
                                                     "a graph with no marked batch"));
    shortfall lack;
    berth_status status = bt_program_plan(source, &request, (compile_options){0}, program);
    status =
        status != BERTH_OK ? status : bt_programs_build(program, 1, settings.expected_runs, &lack);
    if (status != BERTH_OK) {
        berth_program_destroy(*program);
        *program = NULL;
    }
    return status;
}

const berth_device_info *berth_program_device(const berth_program *program) {
    HOLD(CONTEXT_OF(program));
    return program == NULL ? NULL : &default_device(&program->plan)->info;
}
