/* Configs, and the tables from which each class's options get their names, defaults and checks. */
#ifndef BERTH_MODEL_CONFIG_H
#define BERTH_MODEL_CONFIG_H

#include "base/memory.h"
#include "berth/config.h"

/* What an option holds in its class's settings struct. */
typedef enum {
    OPTION_INTEGER, /* int64_t */
    OPTION_PAIR,    /* int64_t[2] */
    OPTION_NUMBER,  /* double */
    OPTION_FLAG,    /* bool */
    OPTION_CHOICE   /* int: an index into `choices` */
} option_type;

typedef struct {
    const char *name; /* Keras's, which is also the field's. NULL ends a table. */
    size_t offset;
    option_type type;
    bool required;
    double initial;
    double low;   /* A value is at least this, */
    double limit; /* and less than this. */
    const char *const *choices;
} option;

#define OPTION(settings, field, kind) \
    .name = #field, .offset = offsetof(settings, field), .type = (kind)

/* The range of a count, and of a float that is not negative. */
#define COUNT_RANGE .low = 1, .limit = 0x1p31
#define POSITIVE_RANGE .low = 0, .limit = 1e38

typedef enum { CONFIG_LAYER, CONFIG_OPTIMIZER, CONFIG_LOSS, CONFIG_METRIC } config_kind;

/* The first member of every layer, optimizer, loss and metric class. */
typedef struct {
    config_kind kind;
    const char *name;       /* Such as "MaxPooling2D". */
    const char *short_name; /* Such as "max_pooling2d", after which its instances are named. */
    const char *alias;      /* May be NULL. */
    const option *options;  /* May be NULL. */
    size_t settings_size;
} config_class;

/* Every class, ending with NULL. */
extern const config_class *const bt_config_classes[];

struct berth_config {
    const config_class *class; /* NULL if the name was unknown. */
    char *name;                /* NULL unless one was set. */
    uint64_t given;            /* A bit for each option that was set. */
    bt_error mistake;          /* The first one. */
    max_align_t settings[];
};

berth_config *bt_config_create(const config_class *class);

/* Sets a choice by its index. */
berth_config *bt_set_choice(berth_config *config, const char *name, int index);

/* Fails if the config is NULL, holds a mistake, is of another kind or lacks a required option. */
berth_status bt_config_check(const berth_config *config, config_kind kind, bt_error *error);

static inline const void *config_settings(const berth_config *config) {
    return config->settings;
}

#endif
