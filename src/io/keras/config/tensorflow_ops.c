/* Rewrites the ops of TensorFlow that Keras 2 has among its layers as Keras 3's operations.
 *
 * From TensorFlow 2.4 on, a TFOpLambda or a SlicingOpLambda names a function of Python. Its call is
 * that function's first argument, with the others as keywords. Before that, a TensorFlowOpLayer has
 * the op of the graph, with its attributes and its constant inputs. That is first put in the later
 * form. A keyword that is not known here stays, to be refused as an option. */
#include <math.h>
#include <stdlib.h>

#include "io/keras/config/origins.h"
#include "io/keras/loader.h"

/* A call of a function. */
typedef struct {
    loader *loader;
    short_text name; /* Without its module. */
    json_t *operands;
    json_t *options;
} op_call;

typedef struct {
    const char *from;
    const char *to;
} renaming;

/* The modules in which a function that has the name of one in keras.ops means the same. */
static const char *const modules[] = {"",
                                      "math.",
                                      "nn.",
                                      "linalg.",
                                      "dtypes.",
                                      "compat.v1.",
                                      "compat.v1.nn.",
                                      "__operators__.",
                                      "compat.v1.math."};

/* The functions that keras.ops names otherwise, and ops of the graph in lower case. */
static const renaming functions[] = {
    {"abs", "absolute"},
    {"acos", "arccos"},
    {"acosh", "arccosh"},
    {"add_v2", "add"},
    {"arg_max", "argmax"},
    {"arg_min", "argmin"},
    {"asin", "arcsin"},
    {"asinh", "arcsinh"},
    {"atan", "arctan"},
    {"atan2", "arctan2"},
    {"atanh", "arctanh"},
    {"batch_mat_mul_v2", "matmul"},
    {"bias_add", "add"},
    {"clip_by_value", "clip"},
    {"concat", "concatenate"},
    {"concat_v2", "concatenate"},
    {"div_no_nan", "divide_no_nan"},
    {"eq", "equal"},
    {"floor_div", "floor_divide"},
    {"floor_mod", "mod"},
    {"floordiv", "floor_divide"},
    {"floormod", "mod"},
    {"gather", "take"},
    {"gather_v2", "take"},
    {"getitem", "get_item"},
    {"identity", "copy"},
    {"is_finite", "isfinite"},
    {"is_nan", "isnan"},
    {"l2_normalize", "normalize"},
    {"mat_mul", "matmul"},
    {"mirror_pad", "pad"},
    {"mul", "multiply"},
    {"ne", "not_equal"},
    {"neg", "negative"},
    {"pack", "stack"},
    {"pow", "power"},
    {"real_div", "true_divide"},
    {"realdiv", "true_divide"},
    {"reduce_all", "all"},
    {"reduce_any", "any"},
    {"reduce_logsumexp", "logsumexp"},
    {"reduce_max", "max"},
    {"reduce_mean", "mean"},
    {"reduce_min", "min"},
    {"reduce_prod", "prod"},
    {"reduce_std", "std"},
    {"reduce_sum", "sum"},
    {"reduce_variance", "var"},
    {"reverse", "flip"},
    {"reverse_v2", "flip"},
    {"select_v2", "where"},
    {"split_v", "split"},
    {"strided_slice", "get_item"},
    {"sub", "subtract"},
    {"swish", "silu"},
    {"truediv", "true_divide"},
    {"unpack", "unstack"},
};

static const renaming keywords[] = {
    {"DstT", "dtype"},
    {"adj_x", "adjoint_a"},
    {"adj_y", "adjoint_b"},
    {"clip_value_max", "x_max"},
    {"clip_value_min", "x_min"},
    {"depth", "num_classes"},
    {"keep_dims", "keepdims"},
    {"multiples", "repeats"},
    {"paddings", "pad_width"},
    {"perm", "axes"},
    {"shape", "newshape"},
    {"squeeze_dims", "axis"},
    {"num_or_size_splits", "indices_or_sections"},
};

/* The keywords that are further operands, in their order. */
static const char *const operand_keywords[] = {"x", "y", "b", "bias", "indices", "slice_spec"};

/* Keywords with a value at which they change nothing. NULL stands for any. */
static const renaming idle_keywords[] = {
    {"name", NULL},           {"data_format", "\"NHWC\""}, {"transpose_a", "false"},
    {"transpose_b", "false"}, {"adjoint_a", "false"},      {"adjoint_b", "false"},
    {"a_is_sparse", NULL},    {"b_is_sparse", NULL},       {"exclusive", "false"},
    {"reverse", "false"},     {"conjugate", NULL},         {"batch_dims", "0"},
    {"output_type", NULL},    {"ord", "\"euclidean\""},    {"incompatible_shape_error", NULL},
    {"Truncate", NULL},       {"antialias", "false"},      {"preserve_aspect_ratio", "false"},
};

/* What the inputs of an op of the graph are called after its first. For others they are operands.
 */
static const struct {
    const char *ops; /* Each has a space before and after it. */
    const char *inputs[3];
} graph_inputs[] = {
    {" All Any ArgMax ArgMin Cumprod Cumsum ExpandDims Max Mean Min Prod ReverseV2 Sum ", {"axis"}},
    {" GatherV2 ", {"indices", "axis"}},
    {" MirrorPad Pad ", {"paddings"}},
    {" Reshape ", {"shape"}},
    {" SplitV ", {"num_or_size_splits", "axis"}},
    {" StridedSlice ", {"begin", "end", "strides"}},
    {" Tile ", {"multiples"}},
    {" Transpose ", {"perm"}},
};

static const char *renamed(const renaming *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (same(table[i].from, name)) {
            return table[i].to;
        }
    }
    return name;
}

/* Takes over `value`. */
static void set(const op_call *self, json_t *object, const char *key, json_t *value) {
    self->loader->exhausted |= json_object_set_new(object, key, value) != 0;
}

static void push(const op_call *self, json_t *list, json_t *value) {
    self->loader->exhausted |= json_array_append_new(list, value) != 0;
}

/* Takes an option out. It lasts as long as the loader, and is NULL if there is none. */
static json_t *take(const op_call *self, const char *key) {
    json_t *value = json_object_get(self->options, key);
    value = value == NULL ? NULL : bt_keras_own_json(self->loader, json_incref(value));
    json_object_del(self->options, key);
    return value;
}

static bool take_flag(const op_call *self, const char *key) {
    const json_t *value = take(self, key);
    return json_is_true(value);
}

static void set_default(const op_call *self, const char *key, json_t *value) {
    if (json_object_get(self->options, key) == NULL) {
        set(self, self->options, key, value);
    } else {
        json_decref(value);
    }
}

static void add_keyword(const op_call *self, const char *key, json_t *value) {
    key = renamed(keywords, COUNT_OF(keywords), key);
    bool is_idle = json_is_null(value) && !same(key, "slice_spec");
    for (size_t i = 0; i < COUNT_OF(idle_keywords); i++) {
        const char *idle = idle_keywords[i].to;
        is_idle |= same(key, idle_keywords[i].from) &&
                   (idle == NULL || same(idle, bt_keras_value_text(value).text));
    }
    if (!is_idle) {
        set(self, self->options, key, json_incref(value));
    }
}

/* A reference without its keywords, or the constant that stands in its place. */
static json_t *operand_of(json_t *leaf) {
    if (!json_is_array(leaf) || json_array_size(leaf) < 3) {
        return json_incref(leaf);
    }
    const char *name = json_string_value(json_array_get(leaf, 0));
    return name != NULL && same(name, "_CONSTANT_VALUE")
               ? json_incref(json_array_get(leaf, 2))
               : json_pack("[OOO]", json_array_get(leaf, 0), json_array_get(leaf, 1),
                           json_array_get(leaf, 2));
}

static void read_function(op_call *self, const char *function, const json_t *leaves) {
    self->name = bt_io_format("%s", function);
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        if (begins_with(function, modules[i]) && !strchr(function + strlen(modules[i]), '.')) {
            self->name = bt_io_format("%s", function + strlen(modules[i]));
        }
    }
    for (size_t i = 0; i < json_array_size(leaves); i++) {
        push(self, self->operands, operand_of(json_array_get(leaves, i)));
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(json_array_get(json_array_get(leaves, 0), 3), key, value) {
        add_keyword(self, key, value);
    }
}

/* Protocol Buffers write a whole number as text, and other text in base 64. */
static json_t *attribute_value(const op_call *self, json_t *attribute) {
    static const renaming words[] = {{"TkhXQw==", "NHWC"},        {"TkNIVw==", "NCHW"},
                                     {"UkVGTEVDVA==", "reflect"}, {"U1lNTUVUUklD", "symmetric"},
                                     {"DT_FLOAT", "float32"},     {"DT_DOUBLE", "float64"},
                                     {"DT_INT32", "int32"},       {"DT_INT64", "int64"},
                                     {"DT_UINT8", "uint8"},       {"DT_BOOL", "bool"}};
    json_t *value = json_object_iter_value(json_object_iter(attribute));
    const char *text = json_string_value(value);
    if (json_object_get(attribute, "list") != NULL) {
        const json_t *items = json_object_get(value, "i");
        json_t *list = json_array_size(items) == 0 ? json_null() : json_array();
        for (size_t i = 0; i < json_array_size(items); i++) {
            text = json_string_value(json_array_get(items, i));
            push(self, list, text == NULL ? json_null() : json_integer(strtoll(text, NULL, 10)));
        }
        return list;
    }
    if (text == NULL) {
        return value == NULL ? json_null() : json_incref(value);
    }
    return json_object_get(attribute, "i") != NULL
               ? json_integer(strtoll(text, NULL, 10))
               : json_string(renamed(words, COUNT_OF(words), text));
}

static bool has_bit(const json_t *mask, size_t bit) {
    return bit < 32 && ((uint64_t)json_integer_value(mask) >> bit & 1) != 0;
}

static void read_strided_slice(const op_call *self) {
    const json_t *begin = take(self, "begin");
    const json_t *end = take(self, "end");
    const json_t *strides = take(self, "strides");
    const json_t *open_begin = take(self, "begin_mask");
    const json_t *open_end = take(self, "end_mask");
    const json_t *ellipsis = take(self, "ellipsis_mask");
    const json_t *added = take(self, "new_axis_mask");
    const json_t *shrunk = take(self, "shrink_axis_mask");
    json_t *key = json_array();
    for (size_t i = 0; i < json_array_size(begin); i++) {
        json_t *start = json_array_get(begin, i);
        if (has_bit(ellipsis, i)) {
            push(self, key, json_pack("{s:s}", "class_name", "__ellipsis__"));
        } else if (has_bit(added, i) || has_bit(shrunk, i)) {
            push(self, key, has_bit(added, i) ? json_null() : json_incref(start));
        } else {
            push(self, key,
                 json_pack("{s:O, s:O*, s:O*}", "start",
                           has_bit(open_begin, i) ? json_null() : start, "stop",
                           has_bit(open_end, i) ? json_null() : json_array_get(end, i), "step",
                           json_array_get(strides, i)));
        }
    }
    set(self, self->options, "slice_spec", key);
}

/* Makes options of those inputs that are no operands. */
static void name_inputs(const op_call *self, const char *op) {
    size_t count = json_array_size(self->operands);
    if (count > 1 && (same(op, "ConcatV2") || same(op, "Split"))) {
        size_t place = same(op, "Split") ? 0 : count - 1;
        add_keyword(self, "axis", json_array_get(self->operands, place));
        json_array_remove(self->operands, place);
    }
    json_t *parts = take(self, "num_split");
    if (parts != NULL) {
        add_keyword(self, "num_or_size_splits", parts);
    }
    for (size_t i = 0; i < COUNT_OF(graph_inputs); i++) {
        bool is_listed = strstr(graph_inputs[i].ops, bt_io_format(" %s ", op).text) != NULL;
        const char *const *names = graph_inputs[i].inputs;
        for (size_t k = 0;
             is_listed && k < COUNT_OF(graph_inputs[i].inputs) && names[k] != NULL && k + 1 < count;
             k++) {
            add_keyword(self, names[k], json_array_get(self->operands, 1));
            json_array_remove(self->operands, 1);
        }
    }
    if (same(op, "StridedSlice")) {
        read_strided_slice(self);
    }
}

/* Attributes with a capital, such as T and N, follow from the inputs. */
static void read_graph_op(op_call *self, const json_t *config, const json_t *leaves) {
    const json_t *node = json_object_get(config, "node_def");
    const json_t *constants = json_object_get(config, "constants");
    self->name = bt_keras_snake_case(bt_keras_text(node, "op"));
    size_t count = json_array_size(leaves) + json_object_size(constants);
    for (size_t i = 0, next = 0; i < count; i++) {
        json_t *constant = json_object_get(constants, bt_io_format("%zu", i).text);
        json_t *input = constant == NULL ? json_array_get(leaves, next++) : NULL;
        if (constant != NULL || input != NULL) {
            push(self, self->operands,
                 constant != NULL ? json_incref(constant) : operand_of(input));
        }
    }
    const char *key = NULL;
    json_t *attribute = NULL;
    json_object_foreach(json_object_get(node, "attr"), key, attribute) {
        if ((key[0] >= 'a' && key[0] <= 'z') || same(key, "DstT")) {
            add_keyword(self, key,
                        bt_keras_own_json(self->loader, attribute_value(self, attribute)));
        }
    }
    name_inputs(self, bt_keras_text(node, "op"));
}

/* TensorFlow lists the sizes of the parts, and Keras the places to cut at. Only the last size can
 * be left open here. */
static void mend_split(const op_call *self) {
    json_t *sizes = json_object_get(self->options, "indices_or_sections");
    json_int_t end = 0;
    take(self, "num");
    json_array_remove(sizes, json_array_size(sizes) - 1);
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        json_int_t size = json_integer_value(json_array_get(sizes, i));
        end = size < 1 || size > INT32_MAX || end < 0 ? -1 : end + size;
        json_integer_set(json_array_get(sizes, i), end);
    }
}

static void mend_pad(const op_call *self) {
    const json_t *mode = take(self, "mode");
    if (json_is_string(mode)) {
        set(self, self->options, "mode",
            json_string(bt_keras_snake_case(json_string_value(mode)).text));
    }
    if (json_is_string(mode) && !bt_same_in_any_case(json_string_value(mode), "constant")) {
        take(self, "constant_values");
    }
}

/* Keras's matmul has no flags. */
static void mend_matmul(op_call *self) {
    bool swaps_a = take_flag(self, "transpose_a");
    bool swaps_b = take_flag(self, "transpose_b");
    swaps_a |= take_flag(self, "adjoint_a");
    swaps_b |= take_flag(self, "adjoint_b");
    if (swaps_a || swaps_b) {
        self->name = (short_text){"einsum"};
        set(self, self->options, "subscripts",
            json_sprintf("...%s,...%s->...ik", swaps_a ? "ji" : "ij", swaps_b ? "kj" : "jk"));
    }
}

/* Where TensorFlow's options or defaults are not Keras's. */
static void mend_options(op_call *self) {
    static const double least_square = 1e-12;
    const char *name = self->name.text;
    if (same(name, "split")) {
        mend_split(self);
    } else if (same(name, "pad")) {
        mend_pad(self);
    } else if (same(name, "matmul")) {
        mend_matmul(self);
    } else if (same(name, "gelu")) {
        set_default(self, "approximate", json_false());
    } else if (same(name, "take")) {
        set_default(self, "axis", json_integer(0));
    } else if (same(name, "normalize")) {
        const json_t *epsilon = take(self, "epsilon");
        double square = epsilon != NULL ? fabs(json_number_value(epsilon)) : least_square;
        set(self, self->options, "epsilon", json_real(sqrt(square)));
        set_default(self, "axis", json_null());
    }
}

/* tf.image.resize() is no operation here, but a layer. */
static class_origin as_resizing(const op_call *self) {
    const json_t *size = take(self, "size");
    json_t *method = take(self, "method");
    for (size_t i = 0; i < 2; i++) {
        json_t *side = json_array_get(size, i);
        set(self, self->options, i == 0 ? "height" : "width",
            side != NULL ? json_incref(side) : json_null());
    }
    if (method != NULL) {
        set(self, self->options, "interpolation", json_incref(method));
    }
    return (class_origin){"keras.layers", "Resizing"};
}

/* The module is NULL if Berth has no such class. */
static class_origin find_class(op_call *self) {
    if (same(self->name.text, "image.resize")) {
        return as_resizing(self);
    }
    self->name = bt_io_format("%s", renamed(functions, COUNT_OF(functions), self->name.text));
    mend_options(self);
    berth_config *config = berth_operation(self->name.text, NULL, NULL);
    const char *mistake = berth_config_mistake(config);
    self->loader->exhausted |= mistake != NULL && same(mistake, "out of host memory");
    class_origin found = bt_keras_origin(mistake == NULL ? berth_config_class(config) : "");
    berth_config_destroy(config);
    return found;
}

static void write_entry(const op_call *self, class_origin class, json_t *entry) {
    for (size_t i = 0; i < COUNT_OF(operand_keywords); i++) {
        json_t *operand = take(self, operand_keywords[i]);
        if (operand != NULL) {
            push(self, self->operands, json_incref(operand));
        }
    }
    bool takes_list = same(class.name, "Concatenate") || same(class.name, "Stack");
    set(self, entry, "inbound_nodes",
        json_pack(takes_list ? "[{s:[O], s:{}}]" : "[{s:O, s:{}}]", "args", self->operands,
                  "kwargs"));
    set(self, entry, "module", json_string(class.module));
    set(self, entry, "class_name", json_string(class.name));
    set(self, entry, "config", json_incref(self->options));
}

bool bt_keras_translate_op(loader *self, json_t *entry) {
    const char *class_name = bt_keras_text(entry, "class_name");
    bool is_of_graph = same(class_name, "TensorFlowOpLayer");
    if (!is_of_graph && !same(class_name, "TFOpLambda") && !same(class_name, "SlicingOpLambda")) {
        return true;
    }
    /* It is kept, since the layer's name may lie in it. */
    json_t *config = bt_keras_own_json(self, json_incref(json_object_get(entry, "config")));
    json_t *nodes = json_object_get(entry, "inbound_nodes");
    const char *function = is_of_graph ? bt_keras_text(json_object_get(config, "node_def"), "op")
                                       : bt_keras_text(config, "function");
    op_call call = {self, .operands = bt_keras_own_json(self, json_array()),
                    .options = bt_keras_own_json(self, json_object())};
    const json_t *leaves = bt_keras_flatten(self, json_array_get(nodes, 0), true);
    if (is_of_graph) {
        read_graph_op(&call, config, leaves);
    } else {
        read_function(&call, function, leaves);
    }
    class_origin class = find_class(&call);
    if (class.module == NULL || json_array_size(nodes) != 1) {
        bt_keras_refuse(
            self,
            class.module == NULL
                ? "Berth does not have TensorFlow's %.100s; write it with other ops, or with layers"
                : "its %.100s is not called just once, in a Functional model",
            function);
        return false;
    }
    write_entry(&call, class, entry);
    return true;
}

static bool calls_function(const json_t *entry, const char *first, const char *second) {
    const char *function = bt_keras_text(json_object_get(entry, "config"), "function");
    return strstr(bt_keras_text(entry, "class_name"), "OpLambda") != NULL &&
           (same(function, first) || same(function, second));
}

/* The reference that is an entry's first argument, with its keywords. */
static json_t *first_argument(loader *self, const json_t *entry) {
    return json_array_get(bt_keras_flatten(self, json_object_get(entry, "inbound_nodes"), true), 0);
}

static bool refers_to(const json_t *reference, const json_t *names) {
    const char *name = json_string_value(json_array_get(reference, 0));
    return name != NULL && json_object_get(names, name) != NULL;
}

/* Notes the layers that are referred to in a value. */
static void note_references(loader *self, json_t *value, json_t *used) {
    const char *name = json_string_value(json_array_get(value, 0));
    self->exhausted |= name != NULL && json_object_set(used, name, json_true()) != 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        note_references(self, json_array_get(value, i), used);
    }
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
        note_references(self, json_object_iter_value(at), used);
    }
}

/* Keras lists a layer after those that it takes from, so each of the passes meets them in time. */
void bt_keras_drop_batch_sizes(loader *self, json_t *entries) {
    json_t *shapes = bt_keras_own_json(self, json_object());
    json_t *sizes = bt_keras_own_json(self, json_object());
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *name = bt_keras_text(entry, "name");
        if (calls_function(entry, "shape", "compat.v1.shape")) {
            self->exhausted |= json_object_set(shapes, name, json_true()) != 0;
        } else if (calls_function(entry, "__operators__.getitem", "reshape")) {
            const json_t *argument = first_argument(self, entry);
            const json_t *index = json_object_get(json_array_get(argument, 3), "slice_spec");
            json_t *shape = json_object_get(json_array_get(argument, 3), "shape");
            if (refers_to(argument, shapes) && json_is_integer(index) &&
                json_integer_value(index) == 0) {
                self->exhausted |= json_object_set(sizes, name, json_true()) != 0;
            } else if (refers_to(json_array_get(shape, 0), sizes)) {
                self->exhausted |= json_array_set_new(shape, 0, json_integer(-1)) != 0;
            }
        }
    }
    json_t *used = bt_keras_own_json(self, json_object());
    for (size_t i = json_array_size(entries); json_object_size(sizes) > 0 && i-- > 0;) {
        json_t *entry = json_array_get(entries, i);
        const char *name = bt_keras_text(entry, "name");
        if ((json_object_get(shapes, name) != NULL || json_object_get(sizes, name) != NULL) &&
            json_object_get(used, name) == NULL) {
            json_array_remove(entries, i);
        } else {
            note_references(self, json_object_get(entry, "inbound_nodes"), used);
        }
    }
}
