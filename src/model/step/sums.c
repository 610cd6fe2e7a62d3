/* Sums the gradients of a batch's parts, and updates the weights once. */
#include "model/step/sums.h"

#include "core/ops/state/shares.h"
#include "core/ops/state/update.h"
#include "model/layers/graph_parts.h"
#include "model/trainer/trainer.h"

/* A float sum of this many terms is within 2e-5 even if all are equal, and usually within 1e-6.
 * Remainders would double the sums' memory, and a lack of that is why a batch is cut. */
enum { MOST_PLAIN_PARTS = 1024 };

berth_status bt_sums_prepare(part_sums *self, const berth_model *model, int64_t part_count) {
    if (self->samples_before != NULL) {
        return BERTH_OK;
    }
    self->is_long = part_count > MOST_PLAIN_PARTS;
    self->gradients = bt_region_alloc(&self->memory, model->weights.count, sizeof(gradient_sum));
    if (self->gradients == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    return bt_counter_create(model->context, "input/samples_before", &self->samples_before);
}

void bt_sums_free(part_sums *self) {
    for (size_t i = 0; i < self->gradient_count; i++) {
        bt_sum_destroy(self->gradients[i].sum);
    }
    berth_variable_destroy(self->samples_before);
    bt_region_free(&self->memory);
    *self = (part_sums){0};
}

static berth_status add_sum(part_sums *self, const berth_tensor *weight) {
    berth_context *context = weight->graph->context;
    const graph_layer *layer = weight->layer;
    gradient_sum made = {weight->variable, .layer = bt_region_copy(&self->memory, layer->name),
                         .pin =
                             layer->pin == NULL ? NULL : bt_region_copy(&self->memory, layer->pin)};
    const char *name = bt_region_format(&self->memory, "%s/gradient_sum", weight->name);
    TRY(bt_region_status(&self->memory, &context->error));
    gradient_sum *added = &self->gradients[self->gradient_count++];
    *added = made;
    return bt_sum_create(context, name, weight->type, self->is_long, &added->sum);
}

void bt_sums_add(part_sums *self, berth_graph *graph, gradient_list list) {
    bt_join_gradients(graph, list, bt_shares_subtotal);
    for (size_t i = 0; i < list.count && bt_graph_usable(graph); i++) {
        if (i == self->gradient_count && add_sum(self, list.weights[i]) != BERTH_OK) {
            bt_graph_fail(graph, &graph->context->error);
            return;
        }
        IN_LAYER(graph, list.weights[i]->layer);
        bt_sum_add(graph, self->gradients[i].sum, list.gradients[i]);
    }
}

void bt_sums_apply(const part_sums *self, const berth_model *model, berth_graph *graph) {
    size_t count = self->gradient_count;
    berth_tensor **weights = tensor_list(graph, 2 * count);
    for (size_t i = 0; i < count && bt_graph_usable(graph); i++) {
        graph_layer *layer = bt_graph_layer(graph, self->gradients[i].layer);
        berth_graph_pin(graph, self->gradients[i].layer, self->gradients[i].pin);
        weights[i] = berth_graph_variable(graph, self->gradients[i].weight);
        weights[count + i] = berth_graph_variable(graph, self->gradients[i].sum.total);
        if (bt_graph_usable(graph)) {
            weights[i]->layer = layer;
        }
    }
    if (!bt_graph_usable(graph)) {
        return;
    }
    bt_add_updates(model, graph, (gradient_list){weights, weights + count, count});
    berth_tensor *always_due = berth_op_fill(graph, BERTH_SHAPE(RATES_COUNT), 1);
    for (size_t i = 0; i < count && bt_graph_usable(graph); i++) {
        IN_LAYER(graph, weights[i]->layer);
        running_sum sum = self->gradients[i].sum;
        bt_op_reset_accumulator(graph, always_due, berth_graph_variable(graph, sum.total));
        if (sum.remainder != NULL) {
            bt_op_reset_accumulator(graph, always_due, berth_graph_variable(graph, sum.remainder));
        }
    }
}
