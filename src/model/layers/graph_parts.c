/* Counters of steps. */
#include "model/layers/graph_parts.h"

#include <inttypes.h>

#include "core/device/context.h"
#include "core/device/variable.h"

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
