/* berth summary: a model's layers, shapes, parameters, FLOPs and planned memory. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/session.h"

static json_t *summary_value(const berth_summary *summary, berth_shape input_shape) {
    json_t *layers = json_array();
    for (size_t i = 0; i < summary->layer_count; i++) {
        const berth_layer_summary *layer = summary->layers[i];
        layers = append_value(
            layers, json_pack("{so ss so sI sI sf}", "name", text_value(layer->name), "class",
                              layer->class_name, "output_shape", shape_value(layer->output_shape),
                              "parameters", (json_int_t)layer->parameters, "trainable_parameters",
                              (json_int_t)layer->trainable_parameters, "flops", layer->flops));
    }
    return json_pack("{so so sI sI sI sf sI ss ss}", "input_shape", shape_value(input_shape),
                     "layers", layers, "parameters", (json_int_t)summary->parameters,
                     "trainable_parameters", (json_int_t)summary->trainable_parameters,
                     "batch_size", (json_int_t)summary->batch_size, "flops", summary->flops,
                     "planned_memory_bytes", (json_int_t)summary->memory_bytes, "device",
                     summary->device, "reason", summary->reason);
}

static outcome summarize(session *self) {
    STEP(open_session(self));
    STEP(open_model(self, USE_DESCRIBE));
    const berth_summary *summary = NULL;
    STEP(check(self->context, berth_model_summary(self->model, self->batch_size, &summary)));
    if (self->json) {
        return print_document(summary_value(summary, berth_model_input_shape(self->model, 0)));
    }
    fputs(summary->text, stdout);
    return EXIT_DONE;
}

outcome run_summary(int argc, char **argv) {
    session self = SESSION_DEFAULTS;
    const flag flags[] = {TRAINING_FLAGS(&self), SESSION_FLAGS(&self)};
    const command_line line = {
        "berth summary MODEL [OPTIONS]",
        "Shows a model's layers and parameters, and the FLOPs and memory of a "
        "training step.\n" MODEL_HELP,
        flags, COUNT_OF(flags)};
    STEP(parse_flags(&line, argc, argv, &self.arguments));
    outcome result = summarize(&self);
    close_session(&self);
    return result;
}
