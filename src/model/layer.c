/* What all layers share: their weights, and how those start. */
#include "model/layer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "core/context.h"
#include "core/variable.h"

berth_tensor *bt_layer_apply(layer_call *call, berth_tensor *x) {
    berth_graph_set_layer(call->graph, call->layer->name);
    if (!bt_graph_accepts(call->graph, x)) {
        return NULL;
    }
    return ((const layer_class *)call->layer->config->class)->call(call, x);
}

static berth_status add_weight(berth_graph *graph, model_layer *layer, weight_spec spec) {
    bt_error *error = &graph->context->error;
    const char *name = bt_region_format(&graph->memory, "%s/%s", layer->name, spec.name);
    TRY(bt_region_status(&graph->memory, error));
    layer_weight *added = LIST_ADD(layer->weights);
    if (added == NULL) {
        return FAIL_MEMORY(error);
    }
    added->spec = spec;
    return bt_variable_create(graph->context, name, (tensor_type){BERTH_FLOAT32, spec.shape},
                              &added->variable);
}

berth_tensor *bt_layer_weight(layer_call *call, weight_spec spec) {
    model_layer *layer = call->layer;
    size_t index = 0;
    while (index < layer->weights.count &&
           strcmp(layer->weights.items[index].spec.name, spec.name) != 0) {
        index++;
    }
    if (!bt_graph_usable(call->graph)) {
        return NULL;
    }
    if (index == layer->weights.count && add_weight(call->graph, layer, spec) != BERTH_OK) {
        bt_graph_fail(call->graph, &call->graph->context->error);
        return NULL;
    }
    return berth_graph_variable(call->graph, layer->weights.items[index].variable);
}

bool bt_layer_expect_rank(layer_call *call, const berth_tensor *x, int64_t low, int64_t high,
                          const char *expected) {
    berth_shape sample = bt_shape_drop(&x->type.shape, 0, 1);
    if (sample.rank < low || sample.rank > high) {
        bt_graph_refuse(call->graph, "%s needs each sample to be %s, but it is %s",
                        call->layer->config->class->name, expected, bt_shape_text(&sample).text);
    }
    return bt_graph_usable(call->graph);
}

/* Uniform in +-sqrt(6 / (fan in + fan out)), for a kernel of [taps x] inputs x outputs. */
static void fill_glorot_uniform(float *values, const berth_shape *shape, uint64_t seed) {
    int64_t taps = bt_shape_product(shape, 0, shape->rank - 2);
    int64_t fans = taps * (shape->dims[shape->rank - 2] + shape->dims[shape->rank - 1]);
    double bound = sqrt(6 / (double)fans);
    int64_t count = bt_shape_product(shape, 0, shape->rank);
    const int32_t counter[2] = {0, 0};
    random_block bits = {{0}};
    for (int64_t i = 0; i < count; i++) {
        if (i % 4 == 0) {
            bits = random_draw(seed, counter, i / 4);
        }
        values[i] = (float)(((bits.word[i % 4] + 0.5) * 0x1p-31 - 1) * bound);
    }
}

static berth_status initialize_weight(const layer_weight *weight, uint64_t seed) {
    if (weight->spec.start == START_ZEROS) {
        return BERTH_OK;
    }
    berth_variable *variable = weight->variable;
    size_t count = (size_t)type_count(&variable->type);
    float *values = malloc(count * sizeof(float));
    if (values == NULL) {
        return FAIL(&variable->context->error, BERTH_ERROR_MEMORY,
                    "out of host memory for %s, which takes %s", variable->name,
                    bt_bytes_text(count * sizeof(float)).text);
    }
    if (weight->spec.start == START_GLOROT_UNIFORM) {
        fill_glorot_uniform(values, &weight->spec.shape, seed);
    } else {
        for (size_t i = 0; i < count; i++) {
            values[i] = 1;
        }
    }
    bt_variable_adopt(variable, values);
    return BERTH_OK;
}

berth_status bt_layer_initialize(model_layer *layer, uint64_t seed) {
    uint64_t layer_seed = bt_random_derive(seed, SEED_WEIGHTS, layer->index);
    for (size_t i = 0; i < layer->weights.count; i++) {
        TRY(initialize_weight(&layer->weights.items[i],
                              bt_random_derive(layer_seed, SEED_WEIGHTS, (uint32_t)i)));
    }
    return BERTH_OK;
}

void bt_layer_free(model_layer *layer) {
    for (size_t i = 0; i < layer->weights.count; i++) {
        berth_variable_destroy(layer->weights.items[i].variable);
    }
    free(layer->weights.items);
    free(layer->pin);
    berth_config_destroy(layer->config);
}
