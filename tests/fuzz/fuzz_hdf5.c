/* An HDF5 file: each of its arrays, and the attributes that Keras's files have. */
#include "fuzz/harness.h"
#include "io/keras/arrays/hdf5_file.h"

static void read_texts(hdf5_file *file, const char *group) {
    static const char *const names[] = {"model_config", "layer_names", "weight_names"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *texts = json_array();
        fuzz_check(bt_hdf5_read_texts(file, group, names[i], texts));
        json_decref(texts);
    }
}

static berth_status take_array(hdf5_file *file, const char *name, hdf5_type type) {
    berth_shape shape;
    bt_hdf5_find(file, name, &shape);
    size_t bytes = hdf5_type_size(type);
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        bytes *= (size_t)shape.dims[axis];
    }
    void *data = malloc(bytes);
    berth_status status = bt_hdf5_take(file, name, type, data);
    free(data);
    return status;
}

static berth_status take_everything(hdf5_file *file, void *user) {
    (void)user;
    read_texts(file, "/");
    read_texts(file, "optimizer_weights");
    const char *next = NULL;
    for (int turn = 0; (next = bt_hdf5_leftover(file, "")) != NULL; turn++) {
        TRY(take_array(file, next, (hdf5_type)(turn % (HDF5_INT64 + 1))));
    }
    return BERTH_OK;
}

int try_input(const uint8_t *data, size_t size) {
    storage bytes = {.memory = data, .descriptor = NO_FILE, .size = size};
    fuzz_check(bt_hdf5_read(fuzz_context(), "f.h5", &bytes, take_everything, NULL));
    return 0;
}
