/* berth tune: searches for a device's fastest kernels for a model, and caches the choices. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/common/table.h"
#include "cli/model/session.h"

enum { DEFAULT_SECONDS = 60 };

static outcome print_json(const berth_tuning *result) {
    json_t *ops = json_array();
    for (size_t i = 0; i < result->op_count; i++) {
        const berth_tuned_op *op = result->ops[i];
        ops = append_value(ops,
                           json_pack("{so ss sI ss so ss so sI sI sI}", "name",
                                     text_value(op->name), "device", op->device, "uses",
                                     (json_int_t)op->uses, "default_kernel", op->default_kernel,
                                     "default_ms", number_value(op->default_seconds * 1e3),
                                     "kernel", op->kernel, "ms", number_value(op->seconds * 1e3),
                                     "alternatives", (json_int_t)op->alternatives, "tried",
                                     (json_int_t)op->tried, "rejected", (json_int_t)op->rejected));
    }
    return print_document(json_pack("{ss sI sf so}", "device", result->device, "batch_size",
                                    (json_int_t)result->batch_size, "search_seconds",
                                    result->search_seconds, "ops", ops));
}

static void add_kernel(table *rows, const char *kernel, double seconds) {
    table_add(rows, "%s", kernel);
    table_add(rows, isnan(seconds) ? "-" : "%.3f", seconds * 1e3);
}

static outcome print_text(const berth_tuning *result) {
    if (result->op_count == 0) {
        printf("The model runs on %s, where no op of it has a choice of kernels. --device names "
               "another.\n",
               result->device);
        return EXIT_DONE;
    }
    table rows = {.alignment = "lrlrlrr"};
    TABLE_ADD_ALL(&rows, "Op", "Uses", "Default", "ms", "Chosen", "ms", "Tried");
    double before = 0;
    double after = 0;
    int64_t untried = 0;
    for (size_t i = 0; i < result->op_count; i++) {
        const berth_tuned_op *op = result->ops[i];
        table_add(&rows, "%s", op->name);
        table_add(&rows, "%" PRId64, op->uses);
        add_kernel(&rows, op->default_kernel, op->default_seconds);
        add_kernel(&rows, op->kernel, op->seconds);
        table_add(&rows, "%" PRId64 " of %" PRId64, op->tried, op->alternatives);
        before += isnan(op->seconds) ? 0 : op->default_seconds * (double)op->uses;
        after += isnan(op->seconds) ? 0 : op->seconds * (double)op->uses;
        untried += op->alternatives - op->tried;
    }
    STEP(table_print(&rows));
    printf("\nOn %s at batch %" PRId64
           ", those that were timed take %.3f ms a step, against %.3f ms "
           "by default.\nThe search took %.1f s",
           result->device, result->batch_size, after * 1e3, before * 1e3, result->search_seconds);
    if (untried > 0) {
        printf(" and left %" PRId64 " kernels untried; run it again with more --seconds", untried);
    }
    puts(".");
    return EXIT_DONE;
}

static outcome tune(session *self, double seconds) {
    STEP(open_session(self));
    STEP(open_model(self, USE_DESCRIBE));
    const berth_tuning *result = NULL;
    STEP(check(self->context, berth_model_tune(self->model, self->batch_size, seconds, &result)));
    return self->json ? print_json(result) : print_text(result);
}

outcome run_tune(int argc, char **argv) {
    session self = SESSION_DEFAULTS;
    double seconds = DEFAULT_SECONDS;
    const flag flags[] = {
        {"--seconds", "N", "about how long it may take (default: 60)", .number = &seconds},
        TRAINING_FLAGS(&self),
        TIMED_SESSION_FLAGS(&self)};
    const command_line line = {
        "berth tune MODEL [OPTIONS]",
        "Times a GPU's kernels for each product and convolution of a step, and caches the fastest\n"
        "for later runs at the same batch size.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.arguments));
    outcome result = tune(&self, seconds);
    close_session(&self);
    return result;
}
