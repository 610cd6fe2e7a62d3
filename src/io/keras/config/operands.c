/* Reads the arguments of an operation that are no tensors: constants, subscripts and options. */
#include "base/subscripts.h"
#include "io/keras/config/custom.h"
#include "io/keras/config/nonfinite.h"
#include "io/keras/config/origins.h"
#include "io/keras/loader.h"

/* Whether all the lists at each depth have one length, with numbers at the last. */
static bool has_sizes(const json_t *value, const double *sizes, size_t rank) {
    bool has = rank == 0 ? json_is_number(value) || json_is_boolean(value)
                         : (double)json_array_size(value) == sizes[0];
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
        const json_t *leaf = json_array_get(leaves, i);
        numbers[i] = json_is_boolean(leaf) ? json_is_true(leaf) : bt_keras_number(leaf);
        is_whole &= !json_is_real(leaf);
    }
    berth_config *constant = berth_scalar(numbers[0]);
    if (rank > 0) {
        berth_set_list(berth_set_list(constant, "value", numbers, count), "shape", sizes, rank);
    }
    return berth_set_text(constant, "dtype", is_whole ? "int32" : "float32");
}

static bool is_tensor(const json_t *value) {
    return same(bt_keras_text(value, "class_name"), "__keras_tensor__") ||
           json_is_string(json_array_get(value, 0));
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

/* Python's text for one subscript, or "" if it is none that Berth has. */
static short_text subscript_text(const json_t *item) {
    static const char *const parts[] = {"start", "stop", "step"};
    const char *class_name = bt_keras_text(item, "class_name");
    if (json_is_integer(item)) {
        return bt_io_format("%" PRId64, (int64_t)json_integer_value(item));
    }
    if (json_is_null(item) || same(class_name, "__ellipsis__")) {
        return bt_io_format("%s", json_is_null(item) ? "None" : "...");
    }
    const json_t *slice = same(class_name, "__slice__") ? json_object_get(item, "config") : item;
    short_text text = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *bound = json_object_get(slice, parts[i]);
        if (!json_is_null(bound) && !json_is_integer(bound)) {
            return (short_text){""};
        }
        if (i < 2 || !json_is_null(bound)) {
            text = bt_io_format("%s%s%s", text.text, i > 0 ? ":" : "",
                                json_is_null(bound) ? "" : subscript_text(bound).text);
        }
    }
    return text;
}

static bool set_key(loader *self, json_t *options, const json_t *key) {
    char text[MAX_SUBSCRIPTS * 72] = "";
    size_t count = json_is_array(key) ? json_array_size(key) : 1;
    for (size_t i = 0; i < count; i++) {
        short_text next = subscript_text(json_is_array(key) ? json_array_get(key, i) : key);
        if (next.text[0] == '\0' || count > MAX_SUBSCRIPTS) {
            bt_keras_refuse(self,
                            "its subscript has more than numbers, slices of them, None and ...");
            return false;
        }
        bt_text_append(text, sizeof text, "%s%s", i > 0 ? ", " : "", next.text);
    }
    self->exhausted |= json_object_set_new(options, "key", json_string(text)) != 0;
    return true;
}

/* Leaves a call its operands as positional arguments, and gives the rest as a dictionary. */
static json_t *take_options(loader *self, const char *class_name, json_t *node) {
    json_t *arguments = json_object_get(node, "args");
    json_t *keywords = json_object_get(node, "kwargs");
    json_t *options =
        bt_keras_own_json(self, json_is_object(keywords) ? json_copy(keywords) : json_object());
    json_object_clear(keywords);
    if (same(class_name, "ops.GetItem") && json_array_size(arguments) == 2) {
        if (!set_key(self, options, json_array_get(arguments, 1))) {
            return NULL;
        }
        json_array_remove(arguments, 1);
    } else if (same(class_name, "ops.Einsum") && arguments != NULL) {
        self->exhausted |= json_object_set_new(node, "args", json_pack("[O]", arguments)) != 0;
    }
    return options;
}

static void set_text(loader *self, json_t *entry, const char *key, const char *text) {
    self->exhausted |= json_object_set_new(entry, key, json_string(text)) != 0;
}

/* Keras 3's .h5 names no modules, and only a lack of `trainable` tells `a + b` from the Add layer.
 * ConvertToTensor, which Keras puts before some masks, is a cast or nothing. */
static void identify_operation(loader *self, json_t *entry) {
    json_t *config = json_object_get(entry, "config");
    const char *name = bt_keras_text(entry, "class_name");
    if (self->version < KERAS_3 || json_object_get(config, "trainable") != NULL ||
        berth_registered_kind(self->context, name) != BERTH_CONFIG_UNKNOWN) {
        return;
    }
    if (same(name, "ConvertToTensor")) {
        name = is_absent(json_object_get(config, "dtype")) ? "Copy" : "Cast";
        set_text(self, entry, "class_name", name);
        json_object_del(entry, "module");
        json_object_del(config, "sparse");
        json_object_del(config, "ragged");
    }
    const char *module =
        json_object_get(entry, "module") == NULL ? bt_keras_operation_module(name) : NULL;
    if (module != NULL) {
        set_text(self, entry, "module", module);
    }
}

bool bt_keras_gather_options(loader *self, json_t *entry) {
    identify_operation(self, entry);
    short_text class_name =
        bt_keras_class_name(bt_keras_text(entry, "module"), bt_keras_text(entry, "class_name"));
    const json_t *nodes = json_object_get(entry, "inbound_nodes");
    json_t *config = json_object_get(entry, "config");
    json_t *first = NULL;
    for (size_t i = 0; begins_with(class_name.text, OPERATION_PREFIX) && i < json_array_size(nodes);
         i++) {
        json_t *options = take_options(self, class_name.text, json_array_get(nodes, i));
        if (options == NULL) {
            return false;
        }
        first = i == 0 ? options : first;
        if (!json_equal(options, first)) {
            bt_keras_refuse(self, "its calls have different constants");
            return false;
        }
    }
    if (same(class_name.text, "ops.core.Unstack") && json_is_null(json_object_get(config, "num"))) {
        json_object_del(config, "num");
    }
    self->exhausted |= first != NULL && json_object_update(config, first) != 0;
    return true;
}

/* A reshape that was told the batch's size may have another -1. */
static void size_reshape(berth_config *operation, berth_shape input) {
    const berth_option *given = berth_config_find(operation, "newshape");
    double sizes[BERTH_MAX_RANK] = {-1};
    double known = 1;
    size_t open = 0;
    for (size_t i = 1; i < given->count && i < BERTH_MAX_RANK; i++) {
        sizes[i] = given->numbers[i];
        known *= sizes[i] > 0 ? sizes[i] : 1;
        open = sizes[i] == -1 ? i : open;
    }
    sizes[open] = (double)berth_shape_count(input) / known;
    if (open > 0 && given->count <= BERTH_MAX_RANK && given->numbers[0] == -1 && sizes[open] >= 1) {
        berth_set_list(operation, "newshape", sizes, given->count);
    }
}

berth_config *bt_keras_size_operation(berth_config *operation, berth_shape input) {
    const char *class_name = berth_config_class(operation);
    if (same(class_name, "ops.Reshape")) {
        size_reshape(operation, input);
    } else if (same(class_name, "ops.core.Unstack") &&
               berth_config_find(operation, "num")->type == BERTH_OPTION_NONE) {
        int64_t axis = (int64_t)berth_config_find(operation, "axis")->number;
        axis += axis < 0 ? input.rank : -1;
        berth_set_number(operation, "num",
                         axis >= 0 && axis < input.rank ? (double)input.dims[axis] : 1);
    }
    return operation;
}
