/* Reads the constants among the arguments of an operation: numbers, and nested lists of them. */
#include "io/keras/config/nonfinite.h"
#include "io/keras/loader.h"

/* Whether all the lists at each depth have one length, with numbers at the last. */
static bool has_sizes(const json_t *value, const double *sizes, size_t rank) {
    bool has = rank == 0 ? json_is_number(value) : (double)json_array_size(value) == sizes[0];
    for (size_t i = 0; has && rank > 0 && i < json_array_size(value); i++) {
        has = has_sizes(json_array_get(value, i), sizes + 1, rank - 1);
    }
    return has;
}

/* NULL unless the value is an array of numbers. JSON tells whole ones by their lack of a point. */
static berth_config *read_constant(loader *self, json_t *value) {
    double sizes[BERTH_MAX_RANK];
    size_t rank = 0;
    for (const json_t *part = value; json_array_size(part) > 0 && rank < BERTH_MAX_RANK;
         part = json_array_get(part, 0)) {
        sizes[rank++] = (double)json_array_size(part);
    }
    const json_t *leaves = bt_keras_flatten(self, value, false);
    size_t count = json_array_size(leaves);
    double *numbers = bt_keras_allocate(self, count, sizeof *numbers);
    if (numbers == NULL || count == 0 || !has_sizes(value, sizes, rank)) {
        return NULL;
    }
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = bt_keras_number(json_array_get(leaves, i));
        is_whole &= json_is_integer(json_array_get(leaves, i));
    }
    berth_config *constant = berth_scalar(numbers[0]);
    if (rank > 0) {
        berth_set_list(berth_set_list(constant, "value", numbers, count), "shape", sizes, rank);
    }
    return berth_set_text(constant, "dtype", is_whole ? "int32" : "float32");
}

static bool is_tensor(const json_t *value) {
    return same(bt_keras_text(value, "class_name"), "__keras_tensor__");
}

json_t *bt_keras_read_operands(loader *self, berth_config *operation, json_t *arguments,
                               const json_t *first) {
    json_t *tensors = bt_keras_own_json(self, json_array());
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        json_t *value = json_array_get(arguments, i);
        const json_t *earlier = json_array_get(first, i);
        if (is_tensor(value) ? !is_tensor(earlier) : !json_equal(value, earlier)) {
            bt_keras_refuse(self, "its calls have different constants");
            return NULL;
        }
        if (is_tensor(value)) {
            self->exhausted |= json_array_append(tensors, value) != 0;
            continue;
        }
        berth_config *constant = read_constant(self, value);
        if (constant == NULL) {
            bt_keras_refuse(self, "it is called with %s, which is neither a tensor nor numbers",
                            bt_keras_value_text(value).text);
            return NULL;
        }
        berth_set_config(operation, berth_config_option(operation, i)->name, constant);
    }
    return tensors;
}
