/* Keeps the names of the columns and classes of models and of data sets, and compares them. */
#include <math.h>
#include <string.h>

#include "base/options.h"
#include "model/data/dataset.h"
#include "model/trainer/trainer.h"

const berth_data_names *berth_model_data_names(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? NULL : trainer_of(model)->data_names;
}

bool berth_column_is_valid(const berth_column_encoding *encoding) {
    bool valid = encoding != NULL && (unsigned)encoding->kind <= BERTH_COLUMN_UNUSED &&
                 (unsigned)encoding->date_order <= BERTH_MONTH_FIRST &&
                 !isinf((float)encoding->fill) &&
                 (encoding->kind == BERTH_COLUMN_CATEGORY || encoding->category_count == 0) &&
                 (encoding->kind != BERTH_COLUMN_UNUSED || !encoding->has_indicator);
    for (size_t i = 0; valid && i < encoding->category_count; i++) {
        valid = encoding->categories != NULL && encoding->categories[i] != NULL;
    }
    return valid;
}

static berth_status copy_list(const char *const **list, size_t count, region *memory,
                              bt_error *error) {
    const char **copy = bt_region_alloc(memory, count, sizeof(const char *));
    if (copy == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (*list == NULL || (*list)[i] == NULL) {
            return FAIL_ARGUMENT(error, "a list of %zu names, or one of the names, is NULL", count);
        }
        copy[i] = bt_region_copy(memory, (*list)[i]);
    }
    *list = copy;
    return bt_region_status(memory, error);
}

static berth_status copy_encodings(berth_data_names *names, region *memory, bt_error *error) {
    size_t count = names->encoding_count;
    if (count > 0 &&
        (names->encodings == NULL || (names->input_count > 0 && names->input_count != count))) {
        return FAIL_ARGUMENT(error, "the encodings are NULL, or not one for each input column");
    }
    berth_column_encoding *copy = bt_region_alloc(memory, count, sizeof *copy);
    if (copy == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        copy[i] = names->encodings[i];
        if (!berth_column_is_valid(&copy[i])) {
            return FAIL_ARGUMENT(error, "the encoding of input column %zu contradicts itself", i);
        }
        TRY(copy_list(&copy[i].categories, copy[i].category_count, memory, error));
    }
    names->encodings = copy;
    return BERTH_OK;
}

static berth_status copy_names(const berth_data_names *given, region *memory,
                               berth_data_names **copy, bt_error *error) {
    berth_data_names *names = *copy = bt_region_alloc(memory, 1, sizeof **copy);
    if (names == NULL) {
        return FAIL_MEMORY(error);
    }
    TRY(bt_options_read(names, sizeof *names, given, error));
    names->size = sizeof *names;
    TRY(copy_list(&names->inputs, names->input_count, memory, error));
    TRY(copy_list(&names->targets, names->target_count, memory, error));
    TRY(copy_encodings(names, memory, error));
    TRY(copy_list(&names->missing, names->missing_count, memory, error));
    return copy_list(&names->classes, names->class_count, memory, error);
}

/* A failure leaves the old names. */
static berth_status replace_names(const berth_data_names *names, region *kept_memory,
                                  const berth_data_names **kept, bt_error *error) {
    region memory = {0};
    berth_data_names *copy = NULL;
    berth_status status = names == NULL ? BERTH_OK : copy_names(names, &memory, &copy, error);
    if (status != BERTH_OK) {
        bt_region_free(&memory);
        return status;
    }
    bt_region_free(kept_memory);
    *kept_memory = memory;
    *kept = copy;
    return BERTH_OK;
}

berth_status berth_model_set_data_names(berth_model *model, const berth_data_names *names) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? BERTH_ERROR_ARGUMENT
                         : replace_names(names, &trainer_of(model)->names_memory,
                                         &trainer_of(model)->data_names, &model->context->error);
}

const berth_data_names *berth_dataset_data_names(const berth_dataset *dataset) {
    HOLD(CONTEXT_OF(dataset));
    return dataset == NULL ? NULL : dataset->names;
}

berth_status berth_dataset_set_data_names(berth_dataset *dataset, const berth_data_names *names) {
    HOLD(CONTEXT_OF(dataset));
    return dataset == NULL ? BERTH_ERROR_ARGUMENT
                           : replace_names(names, &dataset->names_memory, &dataset->names,
                                           &dataset->context->error);
}

/* A place that only one of the two has a name for is left to the checks of shapes and labels. */
static berth_status match_list(const char *what, const char *const *own, size_t own_count,
                               const char *const *given, size_t given_count, bt_error *error) {
    for (size_t i = 0; i < own_count && i < given_count; i++) {
        if (strcmp(own[i], given[i]) != 0) {
            return FAIL(
                error, BERTH_ERROR_DATA,
                "%s %zu is \"%.200s\" in the data set, but \"%.200s\" in the model; load the data "
                "with the model's names, or remove those with berth_model_set_data_names()",
                what, i, given[i], own[i]);
        }
    }
    return BERTH_OK;
}

/* Only a column that has gaps shows how they are filled. */
static berth_status match_encodings(const berth_data_names *own, const berth_data_names *given,
                                    bt_error *error) {
    for (size_t i = 0; i < own->encoding_count && i < given->encoding_count; i++) {
        const berth_column_encoding *a = &own->encodings[i];
        const berth_column_encoding *b = &given->encodings[i];
        if (a->kind != b->kind || berth_column_width(a) != berth_column_width(b) ||
            (b->has_indicator && a->fill != b->fill)) {
            return FAIL(error, BERTH_ERROR_DATA,
                        "input column %zu is encoded in another way in the data set than in the "
                        "model; load the data with the model's names",
                        i);
        }
        TRY(match_list("category", a->categories, a->category_count, b->categories,
                       b->category_count, error));
    }
    return BERTH_OK;
}

berth_status bt_match_names(berth_model *model, const berth_dataset *data, bool adopts) {
    const berth_data_names *own = trainer_of(model)->data_names;
    const berth_data_names *given = data->names;
    bt_error *error = &model->context->error;
    if (own == NULL || given == NULL) {
        return adopts && given != NULL ? berth_model_set_data_names(model, given) : BERTH_OK;
    }
    TRY(match_list("input column", own->inputs, own->input_count, given->inputs, given->input_count,
                   error));
    TRY(match_list("target column", own->targets, own->target_count, given->targets,
                   given->target_count, error));
    TRY(match_encodings(own, given, error));
    return match_list("class", own->classes, own->class_count, given->classes, given->class_count,
                      error);
}
