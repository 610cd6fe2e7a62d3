/* InputLayer, which describes one of a model's inputs and adds no op. */
#include "model/layers/layer.h"

/* Those from FIRST_WHOLE on hold whole numbers. */
static const char *const dtypes[] = {"float32", "float64", "int32", "int64", "uint8", "bool", NULL};
enum { FIRST_WHOLE = 2, BYTES = 4, TRUTHS };

const config_class bt_input_classes[] = {
    {BERTH_CONFIG_LAYER,
     "InputLayer",
     "input_layer",
     {OPTIONS({"shape", OPTION_INTEGERS, .required = true, .low = 1, .limit = 0x1p40,
               .takes_open_size = true},
              {"dtype", OPTION_CHOICE, .choices = dtypes},
              {"open_axes", OPTION_INTEGERS, NONE_AT_FIRST, .low = 1, .limit = BERTH_MAX_RANK})}},
    {0},
};

berth_config *berth_input(berth_shape shape) {
    berth_config *config = berth_config_from_class("InputLayer");
    if (shape.rank == berth_value_shape(NULL).rank && config->mistake.status == BERTH_OK) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT,
                     "the input's shape is that of a missing model or value");
        config->lacks_model = true;
    }
    return bt_set_sizes(config, "shape", shape);
}

bool bt_is_input(const berth_config *config) {
    return config->class == bt_input_classes;
}

berth_status bt_input_shape(const berth_config *config, berth_shape *shape, bt_error *error) {
    const berth_option *sizes = bt_option(config, "shape");
    if (sizes->count >= BERTH_MAX_RANK) {
        return FAIL_ARGUMENT(error, "it has %zu axes, but with the batch there can be only %d",
                             sizes->count, BERTH_MAX_RANK);
    }
    *shape = (berth_shape){.rank = (int64_t)sizes->count};
    for (size_t axis = 0; axis < sizes->count; axis++) {
        shape->dims[axis] = (int64_t)sizes->numbers[axis];
    }
    berth_shape least = bt_shape_close(*shape, 1);
    return bt_shape_check(&least, error);
}

bool bt_input_is_open(const berth_config *config, int64_t axis) {
    const berth_option *others = bt_option(config, "open_axes");
    bool is_open = bt_option(config, "shape")->numbers[axis] == BERTH_OPEN_SIZE;
    for (size_t i = 0; i < others->count; i++) {
        is_open |= (int64_t)others->numbers[i] == axis + 1;
    }
    return is_open;
}

int bt_open_size_count(const berth_shape *shape) {
    int count = 0;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        count += shape->dims[axis] == BERTH_OPEN_SIZE;
    }
    return count;
}

berth_shape bt_shape_close(berth_shape shape, int64_t size) {
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = shape.dims[axis] == BERTH_OPEN_SIZE ? size : shape.dims[axis];
    }
    return shape;
}

short_text bt_open_shape_text(const berth_shape *shape) {
    if (bt_open_size_count(shape) == 0) {
        return bt_shape_text(shape);
    }
    short_text result = {""};
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        bt_text_append(result.text, sizeof result.text, "%s%s", axis == 0 ? "" : " x ",
                       size == BERTH_OPEN_SIZE ? "None" : bt_shape_text(&BERTH_SHAPE(size)).text);
    }
    return result;
}

berth_dtype bt_input_dtype(const berth_config *config) {
    int64_t choice = option_integer(config, "dtype");
    if (choice < FIRST_WHOLE) {
        return BERTH_FLOAT32;
    }
    return choice == BYTES ? BERTH_UINT8 : BERTH_INT32;
}

bool bt_input_holds(const berth_config *config, double value) {
    if (option_integer(config, "dtype") == TRUTHS) {
        return value == 0 || value == 1;
    }
    bool bytes = option_integer(config, "dtype") == BYTES;
    return value > (bytes ? 0 : INT32_MIN) - 1.0 && value < (bytes ? UINT8_MAX : INT32_MAX) + 1.0;
}
