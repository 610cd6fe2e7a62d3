/* berth verify: one step on the device, with each op checked against the reference. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/common/table.h"
#include "cli/data/data.h"

/* The reference takes some seconds for this much. */
static const double affordable_flops = 2e9;

/* BatchNormalization needs two samples to have any gradient. */
enum { SMALLEST_BATCH = 2 };

static outcome shrink_batch(session *shared) {
    const berth_summary *summary = NULL;
    STEP(check(shared->context, berth_model_summary(shared->model, shared->batch_size, &summary)));
    if (summary->flops > affordable_flops) {
        int64_t affordable =
            (int64_t)((double)shared->batch_size * affordable_flops / summary->flops);
        shared->batch_size = affordable > SMALLEST_BATCH ? affordable : SMALLEST_BATCH;
    }
    return EXIT_DONE;
}

static json_t *name_value(const berth_op_check *op) {
    return op == NULL ? json_null() : text_value(op->name);
}

static outcome print_json(const berth_verification *result) {
    json_t *ops = json_array();
    for (size_t i = 0; i < result->op_count; i++) {
        const berth_op_check *op = result->ops[i];
        ops = append_value(ops,
                           json_pack("{so so ss ss so so sb}", "name", text_value(op->name),
                                     "layer", text_value(op->layer), "device", op->device, "kernel",
                                     op->kernel, "error", number_value(op->error), "allowed",
                                     number_value(op->allowed), "matches", op->matches));
    }
    return print_document(
        json_pack("{sb sI so so so so}", "matches", result->first_mismatch == NULL, "batch_size",
                  (json_int_t)result->batch_size, "first_mismatch",
                  name_value(result->first_mismatch), "first_nan", name_value(result->first_nan),
                  "nan_input", optional_text(result->nan_input), "ops", ops));
}

static outcome print_text(const berth_verification *result) {
    table rows = {.alignment = "lllrrl"};
    TABLE_ADD_ALL(&rows, "Op", "Device", "Kernel", "Error", "Allowed", "Result");
    size_t matching = 0;
    for (size_t i = 0; i < result->op_count; i++) {
        const berth_op_check *op = result->ops[i];
        TABLE_ADD_ALL(&rows, op->name, op->device, op->kernel);
        table_add(&rows, "%.1e", op->error);
        table_add(&rows, "%.1e", op->allowed);
        table_add(&rows, "%s", isnan(op->error) ? "given NaN" : (op->matches ? "ok" : "DIFFERS"));
        matching += op->matches && !isnan(op->error);
    }
    STEP(table_print(&rows));
    printf("\n%zu of %zu ops match the reference, at batch %" PRId64 ".\n", matching,
           result->op_count, result->batch_size);
    return EXIT_DONE;
}

static outcome report_nan(const berth_verification *result) {
    if (result->nan_input != NULL) {
        return FAILED("%s is the first op to give NaN or infinity, which was already in %s",
                      result->first_nan->name, result->nan_input);
    }
    return FAILED("%s is the first op to give NaN or infinity, from finite inputs",
                  result->first_nan->name);
}

static outcome verify(session *shared, data_source *data) {
    bool batch_given = shared->batch_size > 0;
    data->needs_arrays = true;
    STEP(open_with_data(data, shared, USE_DESCRIBE));
    STEP(batch_given ? EXIT_DONE : shrink_batch(shared));
    berth_samples samples = samples_of(&data->x, &data->y);
    const berth_verification *result = NULL;
    STEP(check(shared->context,
               berth_model_verify(shared->model, data->x.count > 0 ? &samples : NULL,
                                  shared->batch_size, &result)));
    STEP(shared->json ? print_json(result) : print_text(result));
    fflush(stdout);
    const berth_op_check *wrong = result->first_mismatch;
    if (wrong != NULL) {
        return FAILED("%s is the first op that differs: \"%s\" on %s is off by %.2g, where %.2g is "
                      "allowed; try another driver or device",
                      wrong->name, wrong->kernel, wrong->device, wrong->error, wrong->allowed);
    }
    return result->first_nan == NULL ? EXIT_DONE : report_nan(result);
}

outcome run_verify(int argc, char **argv) {
    session shared = SESSION_DEFAULTS;
    data_source data = DATA_DEFAULTS;
    const flag flags[] = {DATA_FLAGS(&data), TRAINING_FLAGS(&shared), SESSION_FLAGS(&shared)};
    const command_line line = {
        "berth verify MODEL [OPTIONS]",
        "Takes one step, and checks each op against plain loops on the device's own inputs to it.\n"
        "It uses the first batch of the data, or made-up samples, and fewer for a large "
        "model.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &shared.arguments));
    outcome result = verify(&shared, &data);
    close_data(&data);
    close_session(&shared);
    return result;
}
