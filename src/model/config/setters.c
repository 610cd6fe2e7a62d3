/* Sets a config's options, checking each value against its class's table. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/config/config.h"

/* A tuple of more values than a volume has axes is of edges, two for each axis. */
enum { MAX_AXES = 3, MAX_EDGES = 6 };

#define TYPE_BIT(type) (1U << (type))
#define REFUSE(config, ...) bt_error_set(&(config)->mistake, BERTH_ERROR_ARGUMENT, __VA_ARGS__)

static const unsigned numeric_types = ~(TYPE_BIT(OPTION_CHOICE) | TYPE_BIT(OPTION_CONFIG) |
                                        TYPE_BIT(OPTION_FLAG) | TYPE_BIT(OPTION_TEXT));

static bool is_usable(const berth_config *config) {
    return config != NULL && config->mistake.status == BERTH_OK;
}

/* Finds an option whose type is among the bits of `types`, and marks it as given. If there is
 * none, that is the config's mistake. */
static option_value *find_option(berth_config *config, const char *name, unsigned types,
                                 const char *setter) {
    if (!is_usable(config)) {
        return NULL;
    }
    name = name == NULL ? "" : name;
    size_t index = bt_config_index(config, name);
    static const option_type custom_types[] = {OPTION_NUMBERS, OPTION_FLAG, OPTION_TEXT};
    for (size_t i = 0; index == config->count && i < COUNT_OF(custom_types); i++) {
        if (config->class->context != NULL && (types & TYPE_BIT(custom_types[i])) != 0) {
            return bt_config_open_option(config, name, custom_types[i]);
        }
    }
    if (index == config->count) {
        REFUSE(config, "%s has no option \"%.100s\"", config->class->name, name);
        for (size_t i = 0; i < config->count; i++) {
            bt_text_append(config->mistake.message, sizeof config->mistake.message, "%s%s",
                           i == 0 ? "; it has " : ", ", config->values[i].spec->name);
        }
        return NULL;
    }
    option_value *value = &config->values[index];
    if ((types & TYPE_BIT(value->spec->type)) == 0) {
        REFUSE(config, "%s cannot be set with %s", name, setter);
        return NULL;
    }
    value->given = true;
    return value;
}

static bool holds_integers(const option *spec) {
    return spec->type == OPTION_INTEGER || spec->type == OPTION_TUPLE ||
           spec->type == OPTION_INTEGERS || spec->is_whole;
}

static bool is_within(const option *spec, double value) {
    if (value == BERTH_OPEN_SIZE && spec->takes_open_size) {
        return true;
    }
    return isnan(value) ? spec->takes_nan
                        : value >= spec->low && (value < spec->limit || isinf(spec->limit));
}

static bool in_range(berth_config *config, const option *spec, const double *values, size_t count) {
    bool whole = holds_integers(spec);
    bool reaches_limit = spec->limit == 1 + DBL_EPSILON || isinf(spec->limit);
    for (size_t i = 0; i < count; i++) {
        if (!is_within(spec, values[i]) || (whole && values[i] != floor(values[i]))) {
            REFUSE(config, "%s is %.12g, but must be %sat least %.12g and %s %.12g", spec->name,
                   values[i], whole ? "a whole number, " : "", spec->low,
                   reaches_limit ? "at most" : "less than", spec->limit);
            return false;
        }
    }
    return true;
}

/* A tuple that is given fewer values than it holds repeats each: (a, b) gives edges a, a, b, b. */
static void store_tuple(berth_config *config, option_value *value, const double *values,
                        size_t count) {
    size_t length = value->spec->length;
    if (count != 1 && count != length && (length <= MAX_AXES || 2 * count != length)) {
        REFUSE(config, "%s needs %zu values, but got %zu", value->spec->name, length, count);
        return;
    }
    double tuple[MAX_EDGES];
    for (size_t i = 0; i < length; i++) {
        tuple[i] = values[i * count / length];
    }
    berth_option_type type = length > MAX_AXES ? BERTH_OPTION_EDGES : BERTH_OPTION_INTEGERS;
    bt_config_store(config, value, (berth_option){.type = type, .count = length, .numbers = tuple});
}

static void store_numbers(berth_config *config, option_value *value, const double *values,
                          size_t count, bool as_list) {
    const option *spec = value->spec;
    berth_option view = {.count = count, .numbers = values};
    if (spec->type == OPTION_TUPLE) {
        store_tuple(config, value, values, count);
        return;
    }
    if (spec->type == OPTION_INTEGERS || (spec->type == OPTION_NUMBERS && as_list)) {
        view.type = holds_integers(spec) ? BERTH_OPTION_INTEGERS : BERTH_OPTION_NUMBERS;
    } else if (count == 1) {
        view.type = holds_integers(spec) ? BERTH_OPTION_INTEGER : BERTH_OPTION_NUMBER;
        view.number = values[0];
    } else {
        REFUSE(config, "%s needs one value, but got %zu", spec->name, count);
        return;
    }
    bt_config_store(config, value, view);
}

static berth_config *set_numbers(berth_config *config, const char *name, const double *values,
                                 size_t count, const char *setter, bool as_list) {
    option_value *value = find_option(config, name, numeric_types, setter);
    if (value == NULL) {
        return config;
    }
    if ((values == NULL && count > 0) || count > MAX_LIST_LENGTH) {
        REFUSE(config, "the list for %s is NULL, or longer than %d", name, MAX_LIST_LENGTH);
    } else if (in_range(config, value->spec, values, count)) {
        store_numbers(config, value, values, count, as_list);
    }
    return config;
}

berth_config *berth_set_number(berth_config *config, const char *name, double value) {
    return set_numbers(config, name, &value, 1, __func__, false);
}

berth_config *berth_set_pair(berth_config *config, const char *name, int64_t vertical,
                             int64_t horizontal) {
    const double values[] = {(double)vertical, (double)horizontal};
    return set_numbers(config, name, values, 2, __func__, true);
}

berth_config *berth_set_list(berth_config *config, const char *name, const double *values,
                             size_t count) {
    return set_numbers(config, name, values, count, __func__, true);
}

berth_config *bt_set_sizes(berth_config *config, const char *name, berth_shape sizes) {
    if (sizes.rank < 0 || sizes.rank > BERTH_MAX_RANK) {
        if (is_usable(config)) {
            REFUSE(config, "%s must have from 0 to %d axes", name, BERTH_MAX_RANK);
        }
        return config;
    }
    double values[BERTH_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < sizes.rank; axis++) {
        values[axis] = (double)sizes.dims[axis];
    }
    return berth_set_list(config, name, values, (size_t)sizes.rank);
}

static void store_flag(berth_config *config, option_value *value, bool flag) {
    bt_config_store(config, value, (berth_option){.type = BERTH_OPTION_FLAG, .number = flag});
}

berth_config *berth_set_flag(berth_config *config, const char *name, bool value) {
    option_value *found = find_option(config, name, TYPE_BIT(OPTION_FLAG), __func__);
    if (found != NULL) {
        store_flag(config, found, value);
    }
    return config;
}

/* Stores the choice that has the text `word`, or, if that is NULL, the number `index`. Only the
 * first `count` are considered. */
static void store_choice(berth_config *config, option_value *value, const char *word, int index,
                         int count) {
    const char *const *choices = value->spec->choices;
    for (int i = 0; i < count && choices[i] != NULL; i++) {
        if (word != NULL ? strcmp(choices[i], word) == 0 : i == index) {
            berth_option view = {.type = BERTH_OPTION_TEXT, .number = i, .text = choices[i]};
            bt_config_store(config, value, view);
            return;
        }
    }
    if (word != NULL) {
        REFUSE(config, "%s is \"%.100s\"", value->spec->name, word);
    } else {
        REFUSE(config, "%s is %d", value->spec->name, index);
    }
    for (int i = 0; i < count && choices[i] != NULL; i++) {
        bt_text_append(config->mistake.message, sizeof config->mistake.message, "%s%s",
                       i == 0 ? ", but must be one of " : ", ", choices[i]);
    }
}

berth_config *bt_set_choice(berth_config *config, const char *name, int index, int count) {
    option_value *value = find_option(config, name, TYPE_BIT(OPTION_CHOICE), __func__);
    if (value != NULL) {
        store_choice(config, value, NULL, index, count);
    }
    return config;
}

static void store_config(berth_config *config, option_value *value, berth_config *inner) {
    if (bt_config_check(inner, value->spec->kind, &config->mistake) != BERTH_OK) {
        bt_error_prefix(&config->mistake, "%s", value->spec->name);
        berth_config_destroy(inner);
        return;
    }
    bt_config_store(config, value, (berth_option){.type = BERTH_OPTION_CONFIG, .config = inner});
}

/* What a custom layer's option of that name holds for one of its weights. */
static berth_config_kind kind_of_weight_rule(const char *name) {
    const char *ending = strrchr(name, '_');
    if (ending != NULL && strcmp(ending, "_regularizer") == 0) {
        return BERTH_CONFIG_REGULARIZER;
    }
    return ending != NULL && strcmp(ending, "_constraint") == 0 ? BERTH_CONFIG_CONSTRAINT
                                                                : BERTH_CONFIG_UNKNOWN;
}

static berth_config *set_weight_rule(berth_config *config, const char *name, berth_config *value) {
    option_value *own =
        bt_config_check(value, kind_of_weight_rule(name), &config->mistake) == BERTH_OK
            ? bt_config_open_option(config, name, OPTION_CONFIG)
            : NULL;
    if (own != NULL) {
        bt_config_store(config, own, (berth_option){.type = BERTH_OPTION_CONFIG, .config = value});
    } else {
        berth_config_destroy(value);
    }
    return config;
}

berth_config *berth_set_config(berth_config *config, const char *name, berth_config *value) {
    size_t index = is_usable(config) && name != NULL ? bt_config_index(config, name) : SIZE_MAX;
    if (index != SIZE_MAX && index == config->count && config->class->context != NULL &&
        kind_of_weight_rule(name) != BERTH_CONFIG_UNKNOWN) {
        return set_weight_rule(config, name, value);
    }
    bool has_kind = berth_config_option(config, index) != NULL &&
                    config->values[index].spec->kind != BERTH_CONFIG_UNKNOWN;
    option_value *found = find_option(config, name, has_kind ? ~0U : 0, __func__);
    if (found != NULL) {
        store_config(config, found, value);
    } else {
        berth_config_destroy(value);
    }
    return config;
}

static void store_name(berth_config *config, const char *name) {
    if (name[0] == '\0' || strchr(name, '/') != NULL) {
        REFUSE(config, "a name cannot be empty or contain \"/\", but is \"%.100s\"", name);
        return;
    }
    char *copy = bt_text_copy(name);
    if (copy == NULL) {
        (void)FAIL_MEMORY(&config->mistake);
        return;
    }
    free(config->name);
    config->name = copy;
}

berth_config *berth_set_text(berth_config *config, const char *name, const char *value) {
    value = value == NULL ? "" : value;
    if (is_usable(config) && name != NULL && strcmp(name, "name") == 0) {
        store_name(config, value);
        return config;
    }
    option_value *found = find_option(
        config, name, TYPE_BIT(OPTION_CHOICE) | TYPE_BIT(OPTION_TEXT) | TYPE_BIT(OPTION_CONFIG),
        __func__);
    if (found != NULL && found->spec->type == OPTION_TEXT) {
        bt_config_store(config, found, (berth_option){.type = BERTH_OPTION_TEXT, .text = value});
    } else if (found != NULL && found->spec->type == OPTION_CHOICE) {
        store_choice(config, found, value, 0, INT_MAX);
    } else if (found != NULL) {
        const config_class *class = bt_config_class_of_kind(found->spec->kind, value);
        store_config(config, found, berth_config_from_class(class != NULL ? class->name : value));
    }
    return config;
}

berth_config *berth_set_none(berth_config *config, const char *name) {
    option_value *value = find_option(config, name, ~0U, __func__);
    if (value == NULL) {
        return config;
    }
    if (value->spec->nullable) {
        bt_config_store(config, value, (berth_option){.type = BERTH_OPTION_NONE});
    } else {
        REFUSE(config, "%s cannot be none", name);
    }
    return config;
}

berth_config *berth_set_mistake(berth_config *config, const char *message) {
    if (is_usable(config)) {
        bt_error_set(&config->mistake, BERTH_ERROR_UNSUPPORTED, "%s",
                     message != NULL ? message : "it is not supported");
    }
    return config;
}

void bt_config_reset(berth_config *config, option_value *value) {
    const option *spec = value->spec;
    if (spec->absent || spec->required) {
        bt_config_store(config, value, (berth_option){.type = BERTH_OPTION_NONE});
    } else if (spec->type == OPTION_FLAG) {
        store_flag(config, value, spec->initial != 0);
    } else if (spec->type == OPTION_CHOICE) {
        store_choice(config, value, NULL, (int)spec->initial, INT_MAX);
    } else if (spec->type == OPTION_CONFIG) {
        store_config(config, value, berth_config_from_class(spec->initial_class));
    } else {
        store_numbers(config, value, &spec->initial, 1, false);
    }
}
