/* Makes a model's layers: their names, and the rules for nesting one model in another. */
#include <string.h>

#include "model/network/building.h"

/* Not a class that a name can give, since it needs its model. */
static const config_class nested_class = {BERTH_CONFIG_LAYER, "Model", "model"};

berth_config *berth_nested(berth_model *inner) {
    HOLD(CONTEXT_OF(inner));
    berth_config *config = bt_config_create(&nested_class);
    if (config->mistake.status != BERTH_OK) {
        return config;
    }
    if (inner == NULL) {
        bt_error_set(&config->mistake, BERTH_ERROR_ARGUMENT, "the model to nest is NULL");
        config->lacks_model = true;
    } else if (bt_model_check_built(inner) != BERTH_OK ||
               bt_model_report(inner, SETUP_SCALE) != BERTH_OK) {
        config->mistake = inner->context->error;
    } else {
        bt_config_hold_model(config, inner, bt_model_count_reference);
        inner->sealed = true;
        if (inner->config->name != NULL) {
            berth_set_text(config, "name", inner->config->name);
        }
    }
    return config;
}

static bool is_taken(const berth_model *model, const char *name) {
    return bt_model_owned_layer(model, name, strlen(name)) != NULL;
}

static const char *stem_of(const berth_config *config) {
    return (config->model != NULL ? config->model->config : config)->class->short_name;
}

static unnamed_layers *find_unnamed(const berth_model *model, const char *stem) {
    for (size_t i = 0; i < model->unnamed.count; i++) {
        if (model->unnamed.items[i].stem == stem) {
            return &model->unnamed.items[i];
        }
    }
    return NULL;
}

/* Returns whether there was memory. */
static bool note_name(berth_model *model, const berth_layer *layer) {
    uint64_t hash = bt_hash(HASH_START, layer->name, strlen(layer->name));
    if (!bt_table_add(&model->owned_by_name, hash, layer->number)) {
        return false;
    }
    if (layer->config->name != NULL) {
        return true;
    }
    unnamed_layers *earlier = find_unnamed(model, stem_of(layer->config));
    if (earlier != NULL) {
        earlier->count++;
    }
    return earlier != NULL ||
           LIST_PUSH(model->unnamed, ((unnamed_layers){stem_of(layer->config), 1}));
}

/* Numbering starts at the count of unnamed layers of the class, which is nearly always free. */
static const char *choose_name(berth_model *model, const berth_config *config) {
    if (config->name != NULL) {
        return config->name;
    }
    const char *stem = stem_of(config);
    const unnamed_layers *earlier = find_unnamed(model, stem);
    size_t number = earlier != NULL ? earlier->count : 0;
    short_text name = {""};
    for (; name.text[0] == '\0' || is_taken(model, name.text); number++) {
        name = (short_text){""};
        bt_text_append(name.text, sizeof name.text, number == 0 ? "%s" : "%s_%zu", stem, number);
    }
    return bt_region_copy(&model->memory, name.text);
}

/* Whether `inner` is `outer`, or is nested somewhere in it. */
static bool contains(const berth_model *outer, const berth_model *inner) {
    bool found = outer == inner;
    for (size_t i = 0; i < outer->owned.count && !found; i++) {
        const berth_model *next = berth_config_model(outer->owned.items[i]->config);
        found = next != NULL && contains(next, inner);
    }
    return found;
}

/* Whether `inner`, or a model nested in it, is already part of `outer`. Only one that has more than
 * its `own_nestings` can be, which spares searching `outer` for each of the others. */
static bool overlaps(const berth_model *outer, const berth_model *inner, int own_nestings) {
    bool found = inner->nestings > own_nestings && contains(outer, inner);
    for (size_t i = 0; i < inner->owned.count && !found; i++) {
        const berth_model *next = berth_config_model(inner->owned.items[i]->config);
        found = next != NULL && overlaps(outer, next, 1);
    }
    return found;
}

static berth_status admit_nested(berth_model *model, const berth_config *config) {
    bt_error *error = &model->context->error;
    berth_model *inner = berth_config_model(config);
    if (inner->context != model->context) {
        return FAIL_ARGUMENT(error, "the nested model belongs to another context");
    }
    if (inner->nesting >= MAX_NESTING) {
        return FAIL(error, BERTH_ERROR_UNSUPPORTED, "models are nested more than %d deep",
                    MAX_NESTING);
    }
    if (overlaps(model, inner, 0)) {
        return FAIL_ARGUMENT(error, "a model can be nested only once; to share its weights, call "
                                    "that layer again with berth_layer_apply()");
    }
    inner->nestings++;
    model->nesting = inner->nesting >= model->nesting ? inner->nesting + 1 : model->nesting;
    bool trains =
        option_flag(config, "trainable") && option_flag(bt_model_holder(config), "trainable");
    return trains ? BERTH_OK : berth_model_set_trainable(inner, false);
}

berth_status bt_model_check_open(berth_model *model) {
    TRY(bt_model_report(model, SETUP_LAYERS));
    if (model->sealed) {
        return FAIL_ARGUMENT(
            &model->context->error,
            "its layers cannot change once the model is compiled, is nested or has its outputs; "
            "nest it, or use berth_model_extract()");
    }
    return BERTH_OK;
}

berth_status bt_model_make_layer(berth_model *model, berth_config **config, berth_layer **made) {
    bt_error *error = &model->context->error;
    TRY(bt_model_check_open(model));
    /* A model is NULL because the call that should have made it failed, which is the real cause. */
    if (*config != NULL && (*config)->lacks_model &&
        bt_context_recall_failure(model->context) != BERTH_OK) {
        bt_error_prefix(error, "%s, after this error", (*config)->mistake.message);
        return error->status;
    }
    berth_status status = bt_config_check(*config, BERTH_CONFIG_LAYER, error);
    if (*config == NULL || berth_config_kind_of(*config) != BERTH_CONFIG_LAYER) {
        return status != BERTH_OK ? status : BERTH_ERROR_ARGUMENT;
    }
    const char *name = choose_name(model, *config);
    TRY(bt_region_status(&model->memory, error));
    if (status == BERTH_OK && berth_config_model(*config) != NULL) {
        status = admit_nested(model, *config);
    }
    if (status != BERTH_OK) {
        bt_error_prefix(error, "%s", name);
        return status;
    }
    if (is_taken(model, name)) {
        return FAIL_ARGUMENT(error, "two layers are named \"%s\"", name);
    }
    *made = bt_region_alloc(&model->memory, 1, sizeof **made);
    if (*made == NULL || !LIST_PUSH(model->owned, *made)) {
        return FAIL_MEMORY(error);
    }
    uint32_t number = (uint32_t)model->owned.count - 1;
    **made = (berth_layer){model, *config, name, number, .place = number};
    *config = NULL;
    return note_name(model, *made) ? BERTH_OK : FAIL_MEMORY(error);
}
