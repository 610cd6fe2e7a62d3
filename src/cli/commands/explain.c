/* berth explain: where a model would run, what each choice costs, and why. */
#include <stdio.h>

#include "berth/explain.h"
#include "built_parts.h"
#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/data/data.h"

static json_t *figure_value(berth_figure figure) {
    return json_pack("{so ss}", "ms",
                     figure.source == BERTH_SOURCE_UNKNOWN ? json_null()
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
    json_t *devices = json_array();
    for (size_t i = 0; i < route->device_count; i++) {
        devices = append_value(devices, text_value(route->devices[i]));
    }
    json_t *points = json_array();
    for (size_t i = 0; i < route->point_count; i++) {
        points = append_value(points, json_pack("{sI so}", "batch_size",
                                                (json_int_t)route->points[i].batch_size, "step",
                                                figure_value(route->points[i].step)));
    }
    return json_pack(
        "{ss so sb sb sb so so so so so so so so so so sI so so}", "name", route->name, "devices",
        devices, "is_cut", route->is_cut, "is_split", route->is_split, "is_shared",
        route->is_shared, "kind",
        optional_text(route->device == NULL ? NULL : berth_device_kind_name(route->device->kind)),
        "problem", optional_text(route->problem), "step", figure_value(route->step), "compute",
        figure_value(route->compute), "launch", figure_value(route->launch), "transfers",
        figure_value(route->transfers), "waiting", figure_value(route->waiting), "input",
        figure_value(route->input), "other", figure_value(route->other), "startup",
        figure_value(route->startup), "memory_bytes", (json_int_t)route->memory_bytes,
        "batch_sizes", points, "ops", ops_value(route));
}

static json_t *sharings_value(const berth_explanation *result) {
    json_t *offers = json_array();
    for (size_t i = 0; i < result->sharing_count; i++) {
        const berth_sharing *offer = result->sharings[i];
        offers = append_value(
            offers,
            json_pack("{ss ss so so sI so}", "first", offer->first, "extra", offer->extra, "alone",
                      figure_value(offer->alone), "shared", figure_value(offer->shared), "samples",
                      (json_int_t)offer->samples, "pays_from",
                      offer->pays_from > 0 ? json_integer(offer->pays_from) : json_null()));
    }
    return offers;
}

static outcome print_json(const berth_explanation *result) {
    json_t *routes = json_array();
    for (size_t i = 0; i < result->route_count; i++) {
        routes = append_value(routes, route_value(result->routes[i]));
    }
    json_t *notes = json_array();
    for (size_t i = 0; i < result->note_count; i++) {
        const berth_note *note = result->notes[i];
        notes = append_value(
            notes, json_pack("{ss so so}", "code", note->code, "route",
                             optional_text(note->route == NULL ? NULL : note->route->name), "text",
                             text_value(note->text)));
    }
    return print_document(json_pack(
        "{so so ss sI so so so so}", "verdict", text_value(result->verdict), "notes", notes,
        "subject", result->subject == BERTH_SUBJECT_PREDICTION ? "prediction" : "training",
        "batch_size", (json_int_t)result->batch_size, "chosen",
        optional_text(result->chosen == NULL ? NULL : result->chosen->name), "reason",
        text_value(result->reason), "routes", routes, "sharings", sharings_value(result)));
}

static outcome open_to_predict(session *self, const data_source *data) {
    bool trains = self->optimizer != NULL || !isnan(self->learning_rate) || self->loss != NULL ||
                  self->from_logits || self->no_from_logits || self->metrics != NULL;
    if (trains || data->path != NULL || data->x.paths.count > 0 || data->y.paths.count > 0 ||
        !isnan(data->scale) || has_table_flags(&data->table)) {
        return BAD_INPUT("--predict takes no data and no training settings");
    }
    STEP(open_session(self));
    /* It does not matter here that a built-in model is untrained, which predicting warns of. */
    return open_model(self, self->built_in != NULL ? USE_DESCRIBE : USE_PREDICT);
}

static outcome open_to_train(session *self, data_source *data) {
    if (data->x.paths.count > 0 && data->y.paths.count == 0) {
        return BAD_INPUT("--x and --y go together");
    }
#if BERTH_WITH_IO
    return open_with_data(data, self, USE_DESCRIBE);
#else
    STEP(open_session(self));
    return open_model(self, USE_DESCRIBE);
#endif
}

static outcome explain(session *self, data_source *data, bool predicts,
                       berth_explain_options *options) {
    STEP(predicts ? open_to_predict(self, data) : open_to_train(self, data));
    options->subject = predicts ? BERTH_SUBJECT_PREDICTION : BERTH_SUBJECT_USUAL;
    options->data = data->training;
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
    data_source data = DATA_DEFAULTS;
    bool predicts = false;
    const flag flags[] = {
        {"--predict", NULL, "explain a prediction, and not a training step", .on = &predicts},
        {"--steps", "N", "the length of the job, which start-up counts against (default: 1000)",
         .count = &options.steps},
        {"--seconds", "X", "only predict a device that takes longer to time (default: 5)",
         .number = &options.max_seconds},
        {"--recalibrate", NULL, "measure the devices again, and replace what is cached",
         .on = &options.recalibrate},
#if BERTH_WITH_IO
        DATA_FLAGS(&data),
#endif
        TRAINING_FLAGS(&self),
        SESSION_FLAGS(&self),
    };
    const command_line line = {
        "berth explain MODEL [OPTIONS]",
        "Times a step on each device, shows where the time goes, and says which is faster and "
        "why.\nGiven data, it counts the memory and the upload of that too.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.arguments));
    outcome result = explain(&self, &data, predicts, &options);
#if BERTH_WITH_IO
    close_data(&data);
#endif
    close_session(&self);
    return result;
}
