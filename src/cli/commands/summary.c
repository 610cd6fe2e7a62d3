/* berth summary: a model's layers, shapes, parameters, FLOPs and planned memory. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/common/json.h"
#include "cli/model/session.h"

/* A model's inputs, or its outputs. */
typedef struct {
    const char *title;
    const char *(*name)(const berth_model *model, size_t index);
    berth_shape (*shape)(const berth_model *model, size_t index);
} side;

static const side inputs = {"Inputs", berth_model_input_name, berth_model_input_shape};
static const side outputs = {"Outputs", berth_model_output_name, berth_model_output_shape};

static json_t *side_value(const berth_model *model, const side *ends) {
    json_t *list = json_array();
    for (size_t i = 0; ends->name(model, i) != NULL; i++) {
        list = append_value(list, json_pack("{so so}", "name", text_value(ends->name(model, i)),
                                            "shape", shape_value(ends->shape(model, i))));
    }
    return list;
}

static void print_side(const berth_model *model, const side *ends) {
    printf("%s, in order:", ends->title);
    for (size_t i = 0; ends->name(model, i) != NULL; i++) {
        berth_shape shape = ends->shape(model, i);
        printf("%s %s (", i > 0 ? "," : "", ends->name(model, i));
        for (int64_t axis = 0; axis < shape.rank; axis++) {
            printf("%s%" PRId64, axis > 0 ? "x" : "", shape.dims[axis]);
        }
        putchar(')');
    }
    putchar('\n');
}

static json_t *summary_value(const berth_summary *summary, const berth_model *model) {
    json_t *layers = json_array();
    for (size_t i = 0; i < summary->layer_count; i++) {
        const berth_layer_summary *layer = summary->layers[i];
        layers = append_value(
            layers, json_pack("{so ss so sI sI sf}", "name", text_value(layer->name), "class",
                              layer->class_name, "output_shape", shape_value(layer->output_shape),
                              "parameters", (json_int_t)layer->parameters, "trainable_parameters",
                              (json_int_t)layer->trainable_parameters, "flops", layer->flops));
    }
    return json_pack("{so so so so sI sI sI sf sI ss ss}", "input_shape",
                     shape_value(berth_model_input_shape(model, 0)), "inputs",
                     side_value(model, &inputs), "outputs", side_value(model, &outputs), "layers",
                     layers, "parameters", (json_int_t)summary->parameters, "trainable_parameters",
                     (json_int_t)summary->trainable_parameters, "batch_size",
                     (json_int_t)summary->batch_size, "flops", summary->flops,
                     "planned_memory_bytes", (json_int_t)summary->memory_bytes, "device",
                     summary->device, "reason", summary->reason);
}

static outcome summarize(session *self) {
    STEP(open_session(self));
    STEP(open_model(self, USE_DESCRIBE));
    const berth_summary *summary = NULL;
    STEP(check(self->context, berth_model_summary(self->model, self->batch_size, &summary)));
    if (self->json) {
        return print_document(summary_value(summary, self->model));
    }
    fputs(summary->text, stdout);
    if (berth_model_input_count(self->model) > 1 || berth_model_output_count(self->model) > 1) {
        print_side(self->model, &inputs);
        print_side(self->model, &outputs);
    }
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
