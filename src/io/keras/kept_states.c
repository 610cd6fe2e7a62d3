/* Saves and restores the states that callbacks keep. Each is an array of words, since one may hold
 * all the weights again: the size of its data in 8 bytes, the data, the name, and zeros. */
#include <stdlib.h>

#include "io/keras/record.h"

#define STATE_GROUP "berth/states"

typedef uint32_t word;

static berth_status write_state(hdf5_file *file, const berth_kept_state *state, size_t number) {
    uint64_t size = state->bytes;
    size_t name_bytes = strlen(state->name) + 1;
    size_t words = (sizeof size + state->bytes + name_bytes + sizeof(word) - 1) / sizeof(word);
    size_t bytes = words * sizeof(word);
    char *packed = calloc(bytes, 1);
    if (packed == NULL) {
        return FAIL_ALLOCATION(file);
    }
    memcpy(packed, &size, sizeof size);
    memcpy(packed + sizeof size, state->data, state->bytes);
    memcpy(packed + sizeof size + state->bytes, state->name, name_bytes);
    berth_status status = bt_hdf5_add_array(file, bt_keras_path(STATE_GROUP "/%zu", number).text,
                                            HDF5_INT32, BERTH_SHAPE((int64_t)words), packed);
    free(packed);
    return status;
}

/* The state that is saved next after `previous`, or NULL. They go by name, so that a fit that was
 * resumed gives the same file as one that was not. */
static const berth_kept_state *next_state(const berth_model *model,
                                          const berth_kept_state *previous) {
    const berth_kept_state *next = NULL;
    const berth_kept_state *state = NULL;
    for (size_t i = 0; (state = berth_model_kept_state(model, i)) != NULL; i++) {
        if (state->name[0] != '.' &&
            (previous == NULL || strcmp(state->name, previous->name) > 0) &&
            (next == NULL || strcmp(state->name, next->name) < 0)) {
            next = state;
        }
    }
    return next;
}

berth_status bt_record_write_states(const berth_model *model, hdf5_file *file) {
    const berth_kept_state *state = berth_model_bookmark(model) ? next_state(model, NULL) : NULL;
    for (size_t number = 0; state != NULL; state = next_state(model, state)) {
        TRY(write_state(file, state, number++));
    }
    return BERTH_OK;
}

static berth_status unpack(loader *self, hdf5_file *file, const char *array, char *packed,
                           size_t bytes) {
    TRY(bt_hdf5_take(file, array, HDF5_INT32, packed));
    uint64_t size = 0;
    memcpy(&size, packed, sizeof size);
    if (size >= bytes - sizeof size || packed[bytes - 1] != '\0' ||
        packed[sizeof size + size] == '.') {
        return FAIL_DAMAGED(self, "%s is no callback's state", array);
    }
    const char *data = packed + sizeof size;
    return bt_keras_blame_file(self, berth_model_keep_state(self->model, data + size, data, size));
}

berth_status bt_record_read_states(loader *self, hdf5_file *file) {
    for (size_t number = 0;; number++) {
        array_path array = bt_keras_path(STATE_GROUP "/%zu", number);
        berth_shape shape;
        if (!bt_hdf5_find(file, array.text, &shape)) {
            return BERTH_OK;
        }
        if (shape.rank != 1 || shape.dims[0] <= (int64_t)(sizeof(uint64_t) / sizeof(word)) ||
            (uint64_t)shape.dims[0] > file->bytes->size / sizeof(word)) {
            return FAIL_DAMAGED(self, "%s is no callback's state", array.text);
        }
        size_t bytes = (size_t)shape.dims[0] * sizeof(word);
        char *packed = malloc(bytes);
        berth_status status =
            packed == NULL ? FAIL_ALLOCATION(self) : unpack(self, file, array.text, packed, bytes);
        free(packed);
        TRY(status);
    }
}
