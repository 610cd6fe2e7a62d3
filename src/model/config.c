/* Makes configs and sets their options, by each class's table. */
#include "model/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {[CONFIG_LAYER] = "a layer",
                                         [CONFIG_OPTIMIZER] = "an optimizer",
                                         [CONFIG_LOSS] = "a loss",
                                         [CONFIG_METRIC] = "a metric"};

/* What a constructor returns if it cannot allocate, so that NULL can mean "none". Like any config
 * that holds a mistake, it is never written to. */
static const berth_config out_of_memory = {.mistake = {BERTH_ERROR_MEMORY, "out of host memory"}};

static void store(berth_config *config, const option *entry, double first, double second) {
    void *field = (char *)config->settings + entry->offset;
    switch (entry->type) {
    case OPTION_PAIR:
        ((int64_t *)field)[0] = (int64_t)first;
        ((int64_t *)field)[1] = (int64_t)second;
        break;
    case OPTION_INTEGER:
        *(int64_t *)field = (int64_t)first;
        break;
    case OPTION_NUMBER:
        *(double *)field = first;
        break;
    case OPTION_FLAG:
        *(bool *)field = first != 0;
        break;
    case OPTION_CHOICE:
        *(int *)field = (int)first;
        break;
    }
}

berth_config *bt_config_create(const config_class *class) {
    berth_config *config = calloc(1, sizeof *config + class->settings_size);
    if (config == NULL) {
        return (berth_config *)&out_of_memory;
    }
    config->class = class;
    for (const option *entry = class->options; entry != NULL && entry->name != NULL; entry++) {
        store(config, entry, entry->initial, entry->initial);
    }
    return config;
}

static bool answers_to(const config_class *class, const char *name) {
    return strcmp(class->name, name) == 0 || strcmp(class->short_name, name) == 0 ||
           (class->alias != NULL && strcmp(class->alias, name) == 0);
}

berth_config *berth_config_create(const char *class_name) {
    class_name = class_name == NULL ? "" : class_name;
    for (const config_class *const *known = bt_config_classes; *known != NULL; known++) {
        if (answers_to(*known, class_name)) {
            return bt_config_create(*known);
        }
    }
    berth_config *unknown = calloc(1, sizeof *unknown);
    if (unknown == NULL) {
        return (berth_config *)&out_of_memory;
    }
    bt_error_set(&unknown->mistake, BERTH_ERROR_ARGUMENT, "\"%.100s\"", class_name);
    return unknown;
}

void berth_config_destroy(berth_config *config) {
    if (config != NULL && config != &out_of_memory) {
        free(config->name);
        free(config);
    }
}

static bool is_usable(const berth_config *config) {
    return config != NULL && config->mistake.status == BERTH_OK;
}

/* Finds an option whose type is among the bits of `types`, and marks it as given. If there is
 * none, that is the config's mistake. */
static const option *find_option(berth_config *config, const char *name, unsigned types,
                                 const char *setter) {
    if (!is_usable(config)) {
        return NULL;
    }
    name = name == NULL ? "" : name;
    const option *table = config->class->options;
    bt_error *mistake = &config->mistake;
    for (const option *entry = table; entry != NULL && entry->name != NULL; entry++) {
        if (strcmp(entry->name, name) != 0) {
            continue;
        }
        if ((types & (1U << entry->type)) == 0) {
            bt_error_set(mistake, BERTH_ERROR_ARGUMENT, "%s cannot be set with %s", name, setter);
            return NULL;
        }
        config->given |= (uint64_t)1 << (entry - table);
        return entry;
    }
    bt_error_set(mistake, BERTH_ERROR_ARGUMENT, "%s has no option \"%.100s\"", config->class->name,
                 name);
    for (const option *entry = table; entry != NULL && entry->name != NULL; entry++) {
        bt_text_append(mistake->message, sizeof mistake->message, "%s%s",
                       entry == table ? "; it has " : ", ", entry->name);
    }
    return NULL;
}

static void store_in_range(berth_config *config, const option *entry, double first, double second) {
    const double values[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        bool whole = entry->type != OPTION_NUMBER;
        if (!(values[i] >= entry->low && values[i] < entry->limit) ||
            (whole && values[i] != floor(values[i]))) {
            bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT,
                         "%s is %.12g, but must be %sat least %.12g and less than %.12g",
                         entry->name, values[i], whole ? "a whole number, " : "", entry->low,
                         entry->limit);
            return;
        }
    }
    store(config, entry, first, second);
}

berth_config *berth_set_number(berth_config *config, const char *name, double value) {
    unsigned types = 1U << OPTION_INTEGER | 1U << OPTION_PAIR | 1U << OPTION_NUMBER;
    const option *entry = find_option(config, name, types, __func__);
    if (entry != NULL) {
        store_in_range(config, entry, value, value);
    }
    return config;
}

berth_config *berth_set_pair(berth_config *config, const char *name, int64_t vertical,
                             int64_t horizontal) {
    const option *entry = find_option(config, name, 1U << OPTION_PAIR, __func__);
    if (entry != NULL) {
        store_in_range(config, entry, (double)vertical, (double)horizontal);
    }
    return config;
}

berth_config *berth_set_flag(berth_config *config, const char *name, bool value) {
    const option *entry = find_option(config, name, 1U << OPTION_FLAG, __func__);
    if (entry != NULL) {
        store(config, entry, value, 0);
    }
    return config;
}

/* Stores the choice that has the text `word`, or, if that is NULL, the number `index`. */
static berth_config *set_choice(berth_config *config, const char *name, const char *word,
                                int index) {
    const option *entry = find_option(config, name, 1U << OPTION_CHOICE, "berth_set_text");
    if (config == NULL || entry == NULL) {
        return config;
    }
    for (int i = 0; entry->choices[i] != NULL; i++) {
        if (word != NULL ? strcmp(entry->choices[i], word) == 0 : i == index) {
            store(config, entry, i, 0);
            return config;
        }
    }
    bt_error *mistake = &config->mistake;
    if (word != NULL) {
        bt_error_set(mistake, BERTH_ERROR_ARGUMENT, "%s is \"%.100s\"", entry->name, word);
    } else {
        bt_error_set(mistake, BERTH_ERROR_ARGUMENT, "%s is %d", entry->name, index);
    }
    for (int i = 0; entry->choices[i] != NULL; i++) {
        bt_text_append(mistake->message, sizeof mistake->message, "%s%s",
                       i == 0 ? ", but must be one of " : ", ", entry->choices[i]);
    }
    return config;
}

berth_config *bt_set_choice(berth_config *config, const char *name, int index) {
    return set_choice(config, name, NULL, index);
}

berth_config *berth_set_text(berth_config *config, const char *name, const char *value) {
    value = value == NULL ? "" : value;
    if (!is_usable(config) || name == NULL || strcmp(name, "name") != 0) {
        return set_choice(config, name, value, 0);
    }
    if (value[0] == '\0' || strchr(value, '/') != NULL) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT,
                     "a name cannot be empty or contain \"/\", but is \"%.100s\"", value);
        return config;
    }
    free(config->name);
    config->name = bt_text_copy(value);
    if (config->name == NULL) {
        (void)FAIL_MEMORY(&config->mistake);
    }
    return config;
}

/* Only now is it known which kind was meant, and so which classes to suggest. */
static berth_status fail_wrong_class(const berth_config *config, config_kind kind,
                                     bt_error *error) {
    bt_error_set(error, BERTH_ERROR_ARGUMENT, "%s is not %s that Berth has",
                 config->class != NULL ? config->class->name : config->mistake.message,
                 kind_names[kind]);
    const char *separator = "; use ";
    for (const config_class *const *known = bt_config_classes; *known != NULL; known++) {
        if ((*known)->kind == kind) {
            bt_text_append(error->message, sizeof error->message, "%s%s", separator,
                           kind == CONFIG_LAYER ? (*known)->name : (*known)->short_name);
            separator = ", ";
        }
    }
    return BERTH_ERROR_ARGUMENT;
}

berth_status bt_config_check(const berth_config *config, config_kind kind, bt_error *error) {
    if (config == NULL) {
        return FAIL_ARGUMENT(error, "the config for %s is NULL", kind_names[kind]);
    }
    if (config == &out_of_memory) {
        return FAIL_MEMORY(error);
    }
    if (config->class == NULL || config->class->kind != kind) {
        return fail_wrong_class(config, kind, error);
    }
    if (config->mistake.status != BERTH_OK) {
        *error = config->mistake;
        return error->status;
    }
    const option *table = config->class->options;
    for (const option *entry = table; entry != NULL && entry->name != NULL; entry++) {
        if (entry->required && (config->given & (uint64_t)1 << (entry - table)) == 0) {
            return FAIL_ARGUMENT(error, "%s needs its option %s", config->class->name, entry->name);
        }
    }
    return BERTH_OK;
}
