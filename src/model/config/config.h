/* Configs, and the tables from which each class's options get their names, defaults and checks. */
#ifndef BERTH_MODEL_CONFIG_CONFIG_H
#define BERTH_MODEL_CONFIG_CONFIG_H

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "berth/model.h"

/* What an option can be set to. */
typedef enum {
    OPTION_FLAG,
    OPTION_INTEGER,
    OPTION_NUMBER,
    OPTION_CHOICE,   /* One of `choices`. Its number is the index. With a `kind`, or a config. */
    OPTION_TUPLE,    /* Exactly `length` integers. */
    OPTION_INTEGERS, /* Any number of them. */
    OPTION_NUMBERS,  /* A number, or a list. */
    OPTION_CONFIG,   /* A config of `kind`. */
    OPTION_RATE,     /* A number, or a config of `kind`. */
    OPTION_TEXT      /* Any text. It is required, or none at first. */
} option_type;

typedef struct {
    const char *name; /* Keras's. NULL ends a table. */
    option_type type;
    berth_config_kind kind;
    bool required; /* It has no default. */
    bool nullable; /* It may be none, */
    bool absent;   /* and is at first. */
    bool takes_nan;
    bool is_whole;        /* For OPTION_NUMBERS. */
    bool takes_open_size; /* Its list may hold BERTH_OPEN_SIZE, which is null in a file. */
    bool tells_version;   /* Keras lacks it: it only says which version's meaning a config has. */
    double initial;
    const char *initial_class;
    double low;   /* Each number is at least this, */
    double limit; /* and less than this, unless both are infinite. */
    size_t length;
    const char *const *choices;
} option;

#define COUNT_RANGE .low = 1, .limit = 0x1p31
#define SIZE_RANGE .low = 0, .limit = 0x1p31
#define AXIS_RANGE .low = -BERTH_MAX_RANK, .limit = BERTH_MAX_RANK
#define POSITIVE_RANGE .low = 0, .limit = 1e38
#define FLOAT_RANGE .low = -1e38, .limit = 1e38
#define BOUND_RANGE .low = 0, .limit = INFINITY /* For a bound, which infinity lifts. */
#define DATA_RANGE .low = -INFINITY, .limit = INFINITY, .takes_nan = true
#define SHARE_RANGE .low = 0, .limit = 1 + DBL_EPSILON
#define NONE_AT_FIRST .nullable = true, .absent = true

/* The formatter would spread these initializers over many lines each. */
// clang-format off
#define SEED_OPTION {"seed", OPTION_INTEGER, NONE_AT_FIRST, .low = -0x1p53, .limit = 0x1p53}
#define OPERAND(name) {name, OPTION_CONFIG, BERTH_CONFIG_OPERAND, NONE_AT_FIRST}
#define OPTIONS(...) (const option[]){__VA_ARGS__, {0}}
// clang-format on

enum { MAX_OPTION_TABLES = 3, MAX_LIST_LENGTH = 1 << 20, MAX_CUSTOM_OPTIONS = 256 };

typedef struct {
    berth_config_kind kind;
    const char *name;       /* Such as "MaxPooling2D". NULL ends a family. */
    const char *short_name; /* Such as "max_pooling2d", after which its instances are named. */
    const option *tables[MAX_OPTION_TABLES];
    const void *methods; /* What its kind needs, such as a layer_methods. */
    int64_t variant;     /* Tells apart the classes that share their methods. */
    const char *alias;
    berth_context *context; /* That of a custom class, which each of its configs keeps alive. */
} config_class;

/* Every class in turn, or NULL after the last. */
const config_class *bt_config_class_at(size_t index);

/* The class that answers to a name, or NULL. */
const config_class *bt_config_class_named(const char *name);

/* The same among those of a kind, since a layer and an initializer may have one name. */
const config_class *bt_config_class_of_kind(berth_config_kind kind, const char *name);

/* Appends the names of the classes of a kind to a message. */
void bt_config_list_classes(berth_config_kind kind, bt_error *error);

typedef struct {
    berth_option view; /* A single number is also a list of one. */
    const option *spec;
    bool given;
} option_value;

/* Adds to the references to a model, and frees it with the last. */
typedef void (*reference_counter)(berth_model *model, int change);

struct berth_config {
    const config_class *class; /* NULL if the name was unknown. */
    char *name;                /* NULL unless one was set. */
    berth_model *model;        /* The model that a nested layer is, which it keeps alive. */
    reference_counter count_reference;
    bt_error mistake; /* The first one. */
    bool lacks_model; /* Whether that is for want of one, which an earlier error explains. */
    LIST(option_value *) custom_values; /* The options that a custom class was given. */
    size_t count;
    option_value values[];
};

berth_config *bt_config_create(const config_class *class);

/* Makes the config keep `model` alive, in place of any other. It may be NULL. */
void bt_config_hold_model(berth_config *config, berth_model *model, reference_counter count);

/* The place of an option among the values, or `count`. */
size_t bt_config_index(const berth_config *config, const char *name);

/* Replaces a value with a copy of `view`, apart from its config, which is taken over. */
void bt_config_store(berth_config *config, option_value *value, berth_option view);

/* A custom class's own option, which is made or emptied to take a value of that type. NULL once the
 * config holds a mistake. */
option_value *bt_config_open_option(berth_config *config, const char *name, option_type type);

/* Gives an option its default. */
void bt_config_reset(berth_config *config, option_value *value);

/* Sets a choice by its index, which must be below `count`. */
berth_config *bt_set_choice(berth_config *config, const char *name, int index, int count);

/* Sets a list to the sizes of a shape. */
berth_config *bt_set_sizes(berth_config *config, const char *name, berth_shape sizes);

/* Fails if the config is NULL, holds a mistake, is of another kind or lacks a required option. */
berth_status bt_config_check(const berth_config *config, berth_config_kind kind, bt_error *error);

/* These read an option. One that is none, or that the class lacks, is 0, empty or NULL. */
const berth_option *bt_option(const berth_config *config, const char *name);

static inline bool option_is_set(const berth_config *config, const char *name) {
    return bt_option(config, name)->type != BERTH_OPTION_NONE;
}

static inline double option_number(const berth_config *config, const char *name) {
    return bt_option(config, name)->number;
}

static inline int64_t option_integer(const berth_config *config, const char *name) {
    return (int64_t)option_number(config, name);
}

static inline bool option_flag(const berth_config *config, const char *name) {
    return option_number(config, name) != 0;
}

#endif
