/* berth explain: where a model would run, what each choice costs, and why. */
#include <stdio.h>

#include "berth/explain.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/session.h"

static json_t *figure_value(berth_figure figure) {
    return json_pack("{so ss}", "ms",
                     figure.source == BERTH_UNKNOWN ? json_null()
                                                    : number_value(figure.seconds * 1e3),
                     "source", berth_source_name(figure.source));
}

static json_t *ops_value(const berth_route *route) {
    json_t *ops = json_array();
    for (size_t i = 0; i < route->op_count; i++) {
        const berth_op_cost *op = route->ops[i];
        ops = append_value(ops,
                           json_pack("{so so ss so ss sf sf so sb}", "name", text_value(op->name),
                                     "layer", text_value(op->layer), "device", op->device, "reason",
                                     text_value(op->reason), "kernel", op->kernel, "flops",
                                     op->flops, "bytes", op->bytes, "time", figure_value(op->time),
                                     "compute_bound", op->compute_bound));
    }
    return ops;
}

static json_t *route_value(const berth_route *route) {
    json_t *points = json_array();
    for (size_t i = 0; i < route->point_count; i++) {
        points = append_value(points, json_pack("{sI so}", "batch_size",
                                                (json_int_t)route->points[i].batch_size, "step",
                                                figure_value(route->points[i].step)));
    }
    return json_pack(
        "{ss so so so so so so so so so sI so so}", "name", route->name, "kind",
        optional_text(route->device == NULL ? NULL : berth_device_kind_name(route->device->kind)),
        "problem", optional_text(route->problem), "step", figure_value(route->step), "compute",
        figure_value(route->compute), "launch", figure_value(route->launch), "transfers",
        figure_value(route->transfers), "waiting", figure_value(route->waiting), "input",
        figure_value(route->input), "startup", figure_value(route->startup), "memory_bytes",
        (json_int_t)route->memory_bytes, "batch_sizes", points, "ops", ops_value(route));
}

static outcome print_json(const berth_explanation *result) {
    json_t *routes = json_array();
    for (size_t i = 0; i < result->route_count; i++) {
        routes = append_value(routes, route_value(result->routes[i]));
    }
    json_t *notes = json_array();
    for (size_t i = 0; i < result->note_count; i++) {
        notes = append_value(notes, text_value(result->notes[i]));
    }
    return print_document(
        json_pack("{so so sI so so so}", "verdict", text_value(result->verdict), "notes", notes,
                  "batch_size", (json_int_t)result->batch_size, "chosen",
                  optional_text(result->chosen == NULL ? NULL : result->chosen->name), "reason",
                  text_value(result->reason), "routes", routes));
}

static outcome explain(session *self, berth_explain_options *options) {
    STEP(open_session(self));
    STEP(open_model(self, USE_DESCRIBE));
    options->batch_size = self->batch_size;
    const berth_explanation *result = NULL;
    STEP(check(self->context, berth_model_explain(self->model, options, &result)));
    if (self->json) {
        return print_json(result);
    }
    fputs(result->text, stdout);
    return EXIT_DONE;
}

outcome run_explain(int argc, char **argv) {
    session self = SESSION_DEFAULTS;
    berth_explain_options options = berth_explain_defaults();
    const flag flags[] = {
        {"--steps", "N", "the length of the job, which start-up counts against (default: 1000)",
         .count = &options.steps},
        {"--seconds", "X", "only predict a device that takes longer to time (default: 5)",
         .number = &options.max_seconds},
        {"--recalibrate", NULL, "measure the devices again, and replace what is cached",
         .on = &options.recalibrate},
        TRAINING_FLAGS(&self),
        SESSION_FLAGS(&self),
    };
    const command_line line = {
        "berth explain MODEL [OPTIONS]",
        "Times a step on each device, shows where the time goes, and says which is faster and "
        "why.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.arguments));
    outcome result = explain(&self, &options);
    close_session(&self);
    return result;
}
