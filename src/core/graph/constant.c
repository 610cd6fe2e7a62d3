/* Makes variables of given values. */
#include "core/graph/constant.h"

#include <stdlib.h>

#include "core/device/context.h"
#include "core/device/variable.h"

static berth_status store_values(berth_variable *variable, const double *values, size_t step) {
    size_t count = (size_t)type_count(&variable->type);
    TRY(berth_context_check_memory(variable->context, variable->name, count * sizeof(float)));
    void *data = malloc(count * sizeof(float));
    if (data == NULL) {
        return FAIL_MEMORY(&variable->context->error);
    }
    for (size_t i = 0; i < count; i++) {
        if (variable->type.dtype == BERTH_INT32) {
            ((int32_t *)data)[i] = (int32_t)values[i * step];
        } else {
            ((float *)data)[i] = (float)values[i * step];
        }
    }
    bt_variable_adopt(variable, data);
    return BERTH_OK;
}

berth_status bt_variable_fill(berth_variable *variable, double value) {
    if (value == 0) {
        bt_variable_clear(variable);
        return BERTH_OK;
    }
    return store_values(variable, &value, 0);
}

berth_tensor *bt_constant(berth_graph *graph, const char *name, berth_dtype dtype,
                          berth_shape shape, const double *values) {
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    const graph_layer *layer = graph->scope.layer;
    short_text full = {""};
    bt_text_append(full.text, sizeof full.text, "%.150s%s%s", layer != NULL ? layer->name : "",
                   layer != NULL ? "/" : "", name);
    berth_variable *variable = NULL;
    if (bt_variable_create(graph->context, full.text, (tensor_type){dtype, shape}, &variable) !=
            BERTH_OK ||
        store_values(variable, values, 1) != BERTH_OK) {
        bt_graph_fail(graph, &graph->context->error);
    }
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    return tensor;
}
