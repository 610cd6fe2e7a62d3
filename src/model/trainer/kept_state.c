/* Holds what callbacks keep for a fit that resumes. */
#include <stdlib.h>
#include <string.h>

#include "model/trainer/trainer.h"

/* Where the state of that name is in the list, or the list's length. */
static size_t find(const berth_model *model, const char *name) {
    size_t place = 0;
    while (place < trainer_of(model)->kept.count &&
           strcmp(trainer_of(model)->kept.items[place]->name, name) != 0) {
        place++;
    }
    return place;
}

/* One allocation, with the data aligned for any type. */
static berth_kept_state *copy_state(const char *name, const void *data, size_t bytes) {
    struct {
        berth_kept_state view;
        max_align_t data[];
    } *copy = NULL;
    size_t name_bytes = strlen(name) + 1;
    if (bytes <= SIZE_MAX - sizeof *copy - name_bytes) {
        copy = malloc(sizeof *copy + bytes + name_bytes);
    }
    if (copy == NULL) {
        return NULL;
    }
    copy->view = (berth_kept_state){memcpy((char *)copy->data + bytes, name, name_bytes), bytes,
                                    memcpy(copy->data, data, bytes)};
    return &copy->view;
}

static void remove_state(berth_model *model, size_t place) {
    free(trainer_of(model)->kept.items[place]);
    trainer_of(model)->kept.items[place] =
        trainer_of(model)->kept.items[--trainer_of(model)->kept.count];
}

berth_status berth_model_keep_state(berth_model *model, const char *name, const void *data,
                                    size_t bytes) {
    HOLD(CONTEXT_OF(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    REQUIRE(model->context, name);
    bt_error *error = &model->context->error;
    size_t place = find(model, name);
    if (data == NULL) {
        if (place < trainer_of(model)->kept.count) {
            remove_state(model, place);
        }
        return BERTH_OK;
    }
    if (place == BERTH_MAX_KEPT_STATES) {
        return FAIL_ARGUMENT(error, "a model keeps at most %d states", BERTH_MAX_KEPT_STATES);
    }
    berth_kept_state *copy = copy_state(name, data, bytes);
    if (copy == NULL ||
        (place == trainer_of(model)->kept.count && !LIST_PUSH(trainer_of(model)->kept, NULL))) {
        free(copy);
        return FAIL_MEMORY(error);
    }
    free(trainer_of(model)->kept.items[place]);
    trainer_of(model)->kept.items[place] = copy;
    return BERTH_OK;
}

const berth_kept_state *berth_model_kept_state(const berth_model *model, size_t index) {
    HOLD(CONTEXT_OF(model));
    return model != NULL && index < trainer_of(model)->kept.count
               ? trainer_of(model)->kept.items[index]
               : NULL;
}

const void *berth_model_recall_state(const berth_model *model, const char *name, size_t bytes) {
    HOLD(CONTEXT_OF(model));
    const berth_kept_state *state =
        model == NULL || name == NULL ? NULL : berth_model_kept_state(model, find(model, name));
    return state != NULL && state->bytes == bytes ? state->data : NULL;
}

void bt_model_drop_kept_states(berth_model *model) {
    while (trainer_of(model)->kept.count > 0) {
        remove_state(model, 0);
    }
}
