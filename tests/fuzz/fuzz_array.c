/* NPY and IDX files, alone and in an NPZ archive. The first byte says which. */
#include <stdio.h>

#include "fuzz/harness.h"

int try_input(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    if (data[0] < 'z') {
        berth_array *array = NULL;
        fuzz_write("array", data + 1, size - 1);
        fuzz_check(berth_array_load(fuzz_context(), "array", &array));
        berth_array_destroy(array);
        return 0;
    }
    static const char *const names[] = {"x_train.npy", "y_train.npy", "x_test.npy",
                                        "y_test.npy",  "arr_0.npy",   "arr_1.npy"};
    remove("archive");
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        if ((data[0] >> i & 1) != 0) {
            fuzz_write_entry("archive", names[i], data + 1, size - 1, size % 2 == 0);
        }
    }
    berth_data_options options = berth_data_defaults();
    options.part = (berth_data_part)(size % 3);
    fuzz_load("archive", &options);
    return 0;
}
