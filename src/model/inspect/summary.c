/* Describes a model and the plan of one step, as figures and as a table. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "model/data/samples.h"
#include "model/step/job.h"

/* Such as "101,770", whatever the locale. */
static short_text grouped(int64_t value) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, value);
    short_text result = {""};
    for (int i = 0; i < length; i++) {
        bt_text_append(result.text, sizeof result.text, "%s%c",
                       i > 0 && (length - i) % 3 == 0 ? "," : "", digits[i]);
    }
    return result;
}

static berth_layer_summary describe_layer(const berth_layer *layer, double flops) {
    const berth_model *inner = berth_config_model(layer->config);
    berth_layer_summary row = {
        layer->name,
        berth_config_class(layer->config->model != NULL ? inner->config : layer->config),
        .output_shape = berth_layer_call(layer, 0)->outputs[0]->shape, .flops = flops};
    size_t count = inner != NULL ? inner->weights.count : layer->weights.count;
    for (size_t i = 0; i < count; i++) {
        const layer_weight *weight =
            inner != NULL ? inner->weights.items[i] : layer->weights.items[i];
        int64_t size = berth_shape_count(weight->spec.shape);
        row.parameters += size;
        row.trainable_parameters += weight_is_trained(weight) ? size : 0;
    }
    return row;
}

/* Adds each op's FLOPs to those of the layer that it is in, by that layer's number. */
static void count_flops(const berth_model *model, const plan *layout, double *flops) {
    for (size_t i = 0; i < layout->graph->nodes.count; i++) {
        const graph_node *node = layout->graph->nodes.items[i];
        const char *path =
            layout->placement.nodes[i] != NULL && node->layer != NULL ? node->layer->name : "";
        const berth_layer *layer = bt_model_owned_layer(model, path, strcspn(path, "/"));
        if (layer != NULL && bt_path_within(path, layer->name)) {
            flops[layer->number] += bt_operation_flops(&node->op);
        }
    }
}

static void append_costs(const berth_model *model, const berth_summary *summary, char *text,
                         size_t size) {
    if (!bt_model_has_sizes(model)) {
        bt_text_append(text, size, "A step's cost depends on the open sizes\n");
        return;
    }
    bool training = bt_model_usual_mode(model) == STEP_TRAIN;
    bt_text_append(text, size, "%s of %s samples: %.3g GFLOP in %s of planned memory\n",
                   training ? "A training step" : "A prediction", grouped(summary->batch_size).text,
                   summary->flops * 1e-9, bt_bytes_text(summary->memory_bytes).text);
    bt_text_append(text, size, "Device: %s (%s)\n", summary->device, summary->reason);
    bool is_usual = true;
    for (size_t i = 0; i < model->inputs.count; i++) {
        const berth_value *input = model->inputs.items[i].value;
        is_usual &= bt_shape_equal(&input->sized, &input->shape);
    }
    if (!is_usual) {
        bt_text_append(text, size, "The costs are for the sizes of the latest data, such as %s\n",
                       bt_shape_text(&model->inputs.items[0].value->sized).text);
    }
}

static char *format_table(const berth_model *model, const berth_summary *summary, region *memory) {
    enum { NUMBERS_WIDTH = 64, FOOTER_BYTES = 1024 };
    int name_width = (int)strlen("Layer");
    int class_width = (int)strlen("Class");
    int shape_width = (int)strlen("Output");
    for (size_t i = 0; i < summary->layer_count; i++) {
        const berth_layer_summary *row = summary->layers[i];
        name_width = (int)max_of(name_width, (int64_t)strlen(row->name));
        class_width = (int)max_of(class_width, (int64_t)strlen(row->class_name));
        shape_width =
            (int)max_of(shape_width, (int64_t)strlen(bt_open_shape_text(&row->output_shape).text));
    }
    size_t line = (size_t)name_width + (size_t)class_width + (size_t)shape_width + NUMBERS_WIDTH;
    size_t size = (summary->layer_count + 1) * line + FOOTER_BYTES;
    char *text = bt_region_alloc(memory, size, 1);
    if (text == NULL) {
        return NULL;
    }
    bt_text_append(text, size, "%-*s  %-*s  %-*s  %12s  %12s\n", name_width, "Layer", class_width,
                   "Class", shape_width, "Output", "Parameters", "MFLOP a step");
    for (size_t i = 0, used = 0; i < summary->layer_count; i++) {
        const berth_layer_summary *row = summary->layers[i];
        used += strlen(text + used);
        bt_text_append(text + used, size - used, "%-*s  %-*s  %-*s  %12s  %12.2f\n", name_width,
                       row->name, class_width, row->class_name, shape_width,
                       bt_open_shape_text(&row->output_shape).text, grouped(row->parameters).text,
                       row->flops * 1e-6);
    }
    bt_text_append(text, size, "\nParameters: %s, of which %s are trainable\n",
                   grouped(summary->parameters).text, grouped(summary->trainable_parameters).text);
    append_costs(model, summary, text, size);
    return text;
}

/* Without a plan there are no costs. */
static berth_status describe(berth_model *model, int64_t batch_size, const plan *layout,
                             const berth_summary **result) {
    region *memory = NULL;
    TRY(bt_model_renew_result(model, RESULT_SUMMARY, &memory));
    size_t count = model->layers.count;
    berth_summary *summary = bt_region_alloc(memory, 1, sizeof *summary);
    berth_layer_summary *rows = bt_region_alloc(memory, count, sizeof *rows);
    const berth_layer_summary **list =
        bt_region_alloc(memory, count, sizeof(berth_layer_summary *));
    double *flops = bt_region_alloc(memory, model->owned.count, sizeof *flops);
    if (summary == NULL || rows == NULL || list == NULL || flops == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    *summary = (berth_summary){
        .layer_count = count, .layers = list, .batch_size = batch_size, .device = "", .reason = ""};
    if (layout != NULL) {
        count_flops(model, layout, flops);
        summary->flops = layout->flops;
        summary->memory_bytes = (uint64_t)layout->memory_bytes;
        summary->device = default_device(layout)->info.id;
        summary->reason = bt_region_copy(memory, layout->placement.by_default.reason.text);
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = describe_layer(model->layers.items[i], flops[model->layers.items[i]->number]);
        list[i] = &rows[i];
        summary->parameters += rows[i].parameters;
        summary->trainable_parameters += rows[i].trainable_parameters;
    }
    summary->text = format_table(model, summary, memory);
    memory->exhausted |= summary->text == NULL;
    TRY(bt_region_status(memory, &model->context->error));
    *result = summary;
    return BERTH_OK;
}

static berth_status summarize(berth_model *model, int64_t batch_size, step *planned,
                              const berth_summary **summary) {
    placement_request request = model_placing(model, 0);
    request.is_dry = request.may_shrink = true;
    TRY(bt_step_build(model, (step_spec){bt_model_usual_mode(model), "summary", batch_size},
                      planned));
    TRY(bt_program_plan(step_computation(model, planned), &request, (compile_options){0},
                        &planned->program));
    return describe(model, batch_size, &planned->program->plan, summary);
}

berth_status berth_model_summary(berth_model *model, int64_t batch_size,
                                 const berth_summary **summary) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_report(model, NEEDED_TO_TRAIN));
    TRY(bt_model_check(model, STEP_PREDICT));
    REQUIRE(model->context, summary);
    *summary = NULL;
    TRY(bt_check_batch_size(model, batch_size));
    if (!bt_model_has_sizes(model)) {
        return describe(model, batch_size, NULL, summary);
    }
    step planned = {0};
    berth_status status = summarize(model, batch_size, &planned, summary);
    bt_step_free(&planned);
    return status;
}
