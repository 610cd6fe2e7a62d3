/* A config's options in sums and formulas, and counters of steps. */
#include "model/layers/graph_parts.h"

#include <inttypes.h>

#include "core/device/context.h"
#include "core/device/variable.h"

berth_tensor *bt_sum_along(berth_graph *graph, berth_tensor *x, const berth_option *axes) {
    bool is_all = axes->type == BERTH_OPTION_NONE;
    size_t count = is_all ? (size_t)berth_tensor_shape(x).rank : axes->count;
    int *list = bt_graph_alloc(graph, count + 1, sizeof *list);
    if (list == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        list[i] = is_all ? (int)i : (int)axes->numbers[i];
    }
    return berth_op_reduce(graph, x, BERTH_REDUCE_SUM, list, count, true);
}

berth_tensor *bt_normalize_along(berth_graph *graph, berth_tensor *x, const berth_option *axes) {
    berth_tensor *squares = bt_sum_along(graph, berth_op_square(graph, x), axes);
    return bt_graph_formula(graph, "x / sqrt(clip(squares, least, 1 / 0))", {"x", tensor_term(x)},
                            {"squares", tensor_term(squares)},
                            {"least", number_term(KERAS_EPSILON * KERAS_EPSILON)});
}

named_term *bt_option_terms(berth_graph *graph, const berth_config *config, const named_term *given,
                            size_t count) {
    named_term *names = bt_graph_alloc(graph, count + config->count + 1, sizeof *names);
    for (size_t i = 0; names != NULL && i < count + config->count; i++) {
        const char *name = i < count ? NULL : config->values[i - count].spec->name;
        names[i] =
            i < count ? given[i] : (named_term){name, number_term(option_number(config, name))};
    }
    return names;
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
