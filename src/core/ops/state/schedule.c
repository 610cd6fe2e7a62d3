/* A learning rate that follows the count of iterations. */
#include "core/graph/descriptor.h"
#include "core/ops/state/update.h"

static berth_status infer_schedule(operation *op, bt_error *error) {
    const schedule_settings *schedule = &op->attributes.schedule;
    op->outputs[0].shape = BERTH_SCALAR;
    TRY(bt_expect_counter(op, 0, error));
    if (schedule->kind == SCHEDULE_PIECEWISE) {
        int64_t count = type_count(&op->inputs[1]);
        TRY(bt_expect_shape(op, 1, "boundaries", BERTH_SHAPE(count), error));
        return bt_expect_shape(op, 2, "values", BERTH_SHAPE(count + 1), error);
    }
    if (!((float)schedule->decay_steps > 0)) {
        return FAIL_ARGUMENT(error, "a schedule's decay_steps is above 0, but got %g",
                             schedule->decay_steps);
    }
    if (schedule->kind == SCHEDULE_EXPONENTIAL && !(schedule->decay_rate >= 0)) {
        return FAIL_ARGUMENT(error, "a schedule's decay_rate is 0 or more, but got %g",
                             schedule->decay_rate);
    }
    return BERTH_OK;
}

static const char *const kind_words[] = {[SCHEDULE_EXPONENTIAL] = "exponential",
                                         [SCHEDULE_COSINE] = "cosine",
                                         [SCHEDULE_PIECEWISE] = "piecewise"};

static const attribute schedule_schema[] = {
    WORD_ATTRIBUTE("kind", schedule.kind, kind_words),
    ATTRIBUTE("initial_rate", schedule.initial_rate),
    ATTRIBUTE("decay_steps", schedule.decay_steps),
    ATTRIBUTE("decay_rate", schedule.decay_rate),
    ATTRIBUTE("staircase", schedule.staircase),
    ATTRIBUTE("alpha", schedule.alpha),
    ATTRIBUTE("warms_up", schedule.warms_up),
    ATTRIBUTE("warmup_target", schedule.warmup_target),
    ATTRIBUTE("warmup_steps", schedule.warmup_steps),
    {NULL},
};

const op_descriptor bt_op_schedule = {
    .signature = "counter, [boundaries, values] -> learning rate",
    .attributes = schedule_schema,
    .output_count = 1,
    .int32_inputs = INPUT_BIT(0) | INPUT_BIT(1),
    .runs_early = true,
    .infer = infer_schedule,
};

berth_tensor *bt_op_scheduled_rate(berth_graph *graph, const schedule_settings *schedule,
                                   berth_tensor *iterations, berth_tensor *boundaries,
                                   berth_tensor *values) {
    op_attributes attributes = {.schedule = *schedule};
    return schedule->kind == SCHEDULE_PIECEWISE
               ? ADD_OP(graph, OP_SCHEDULE, &attributes, iterations, boundaries, values)
               : ADD_OP(graph, OP_SCHEDULE, &attributes, iterations);
}
