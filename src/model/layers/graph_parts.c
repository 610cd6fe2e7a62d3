/* Constants, room for lists, and counters of steps. */
#include "model/layers/graph_parts.h"

#include <inttypes.h>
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
    short_text full = {""};
    bt_text_append(full.text, sizeof full.text, "%.150s%s%s",
                   graph->layer != NULL ? graph->layer->name : "", graph->layer != NULL ? "/" : "",
                   name);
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

void *bt_graph_room(berth_graph *graph, size_t count, size_t item_size) {
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    void *room = bt_region_alloc(&graph->memory, count, item_size);
    if (room == NULL) {
        bt_error cause;
        (void)FAIL_MEMORY(&cause);
        bt_graph_fail(graph, &cause);
    }
    return room;
}

berth_status bt_counter_create(berth_context *context, const char *name, berth_variable **counter) {
    return bt_variable_create(context, name, (tensor_type){BERTH_INT32, BERTH_SHAPE(2)}, counter);
}

berth_status bt_counter_read(berth_variable *counter, int64_t *count) {
    int32_t parts[2];
    TRY(berth_variable_read(counter, parts, sizeof parts));
    *count = (int64_t)parts[1] * COUNTER_PERIOD + parts[0];
    return BERTH_OK;
}

berth_status bt_counter_write(berth_variable *counter, int64_t count) {
    if (count < 0 || count / COUNTER_PERIOD >= INT32_MAX) {
        return FAIL_ARGUMENT(&counter->context->error, "%s cannot be %" PRId64, counter->name,
                             count);
    }
    const int32_t parts[2] = {(int32_t)(count % COUNTER_PERIOD), (int32_t)(count / COUNTER_PERIOD)};
    return berth_variable_write(counter, parts, sizeof parts);
}
