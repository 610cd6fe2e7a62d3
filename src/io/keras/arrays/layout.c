/* Names the groups of layers, and orders an optimizer's state. */
#include "io/keras/arrays/layout.h"
#include <inttypes.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

array_path bt_keras_path(const char *format, ...) {
    array_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static bool is_lower(char letter) {
    return letter >= 'a' && letter <= 'z';
}

short_text bt_keras_snake_case(const char *name) {
    short_text result = {""};
    size_t length = 0;
    for (size_t i = 0; name[i] != '\0' && length + 2 < sizeof result.text; i++) {
        bool upper = name[i] >= 'A' && name[i] <= 'Z';
        if (upper && i > 0 && (is_lower(name[i - 1]) || is_lower(name[i + 1]))) {
            result.text[length++] = '_';
        }
        result.text[length++] = (char)(upper ? name[i] - 'A' + 'a' : name[i]);
    }
    return result;
}

bool bt_keras_name_group(json_t *counts, const char *class_name, json_int_t step,
                         short_text *name) {
    json_int_t earlier = json_integer_value(json_object_get(counts, class_name));
    *name = bt_keras_snake_case(class_name);
    if (earlier > 0) {
        *name = bt_io_format("%s_%" PRId64, name->text, (int64_t)earlier);
    }
    return json_object_set_new(counts, class_name, json_integer(earlier + step)) == 0;
}

static size_t folder_length(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash == NULL ? 0 : (size_t)(slash - name) + 1;
}

array_path bt_keras_weight_path(const char *group, const berth_layer *layer, size_t index) {
    const char *name = berth_layer_weight_info(layer, index).name;
    size_t length = folder_length(name);
    size_t number = 0;
    for (size_t i = 0; i < index; i++) {
        const char *earlier = berth_layer_weight_info(layer, i).name;
        number += folder_length(earlier) == length && strncmp(earlier, name, length) == 0;
    }
    return bt_keras_path("%s%.*svars/%zu", group, (int)length, name, number);
}

state_order bt_keras_state_order(const berth_optimizer *optimizer, size_t weights) {
    state_order order = {weights};
    const char *name = NULL;
    for (; (name = berth_optimizer_state_name(optimizer, order.pieces)) != NULL; order.pieces++) {
        order.common += strcmp(name, "average") == 0 || strcmp(name, "gradient_accumulator") == 0;
    }
    /* Keras makes two pieces of state together, in all of its classes but one. */
    order.pairs_own = order.pieces >= order.common + 2 &&
                      strcmp(berth_config_class(berth_optimizer_config(optimizer)), "RMSprop") != 0;
    return order;
}

size_t bt_keras_state_place(state_order order, size_t weight, size_t piece) {
    size_t first = piece < order.common ? 0 : order.common;
    if ((piece < order.common ? order.pairs_common : order.pairs_own) && piece < first + 2) {
        return first * order.weights + 2 * weight + (piece - first);
    }
    return piece * order.weights + weight;
}

bool bt_keras_has_schedule(const berth_optimizer *optimizer) {
    const berth_config *config = berth_optimizer_config(optimizer);
    return berth_config_find(config, "learning_rate")->type == BERTH_OPTION_CONFIG;
}
