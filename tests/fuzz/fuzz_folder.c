/* Folders of CIFAR-10 batches and of images. The first byte says which file the rest is. */
#include <sys/stat.h>

#include "fuzz/harness.h"

int try_input(const uint8_t *data, size_t size) {
    static const uint8_t record[3073];
    static const char names[] = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n";
    if (size == 0) {
        return 0;
    }
    if (data[0] < 'i') {
        bool is_batch = data[0] % 2 == 0;
        mkdir("cifar", 0777);
        fuzz_write("cifar/data_batch_1.bin", is_batch ? data + 1 : record,
                   is_batch ? size - 1 : sizeof record);
        fuzz_write("cifar/batches.meta.txt", is_batch ? (const uint8_t *)names : data + 1,
                   is_batch ? sizeof names - 1 : size - 1);
        fuzz_load("cifar", NULL);
        return 0;
    }
    mkdir("images", 0777);
    mkdir("images/class", 0777);
    fuzz_write("images/class/1.png", data + 1, size - 1);
    berth_data_options options = berth_data_defaults();
    options.image_shape = BERTH_SHAPE(1 + data[0] % 7, 1 + data[0] % 5, 1 + data[0] % 4);
    fuzz_load("images", &options);
    return 0;
}
