/* Fingerprints of data and of weights. Files hold them, so what they give must never change. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "model/data/dataset.h"
#include "model/trainer/trainer.h"

/* A longer array is judged by this many blocks, evenly spaced, so that a short fit on a data set
 * that is larger than memory need not read it all. They take some 30 ms. */
enum { BLOCK_BYTES = 64 << 10, MOST_BLOCKS = 4096, LANES = 4 };

/* The rotation lets a word's high bits, such as a sign, reach the low ones. */
static uint64_t mix(uint64_t lane, uint64_t word) {
    lane = (lane ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return lane << 29 | lane >> 35;
}

/* Independent lanes of whole words make it ten times as fast as bt_hash(). */
static uint64_t hash_block(uint64_t hash, const uint8_t *data, size_t bytes) {
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    size_t done = 0;
    for (; done + sizeof lanes <= bytes; done += sizeof lanes) {
        for (size_t i = 0; i < LANES; i++) {
            uint64_t word = 0;
            memcpy(&word, data + done + i * sizeof word, sizeof word);
            lanes[i] = mix(lanes[i], word);
        }
    }
    return bt_hash(bt_hash(hash, lanes, sizeof lanes), data + done, bytes - done);
}

/* A sample may be given in any shape that fits, so only the counts are taken from that. */
static uint64_t hash_array(uint64_t hash, const berth_array *array) {
    const int64_t layout[] = {array->dtype, array->shape.dims[0], berth_shape_count(array->shape)};
    hash = bt_hash(hash, layout, sizeof layout);
    size_t bytes = array->data == NULL ? 0 : (size_t)layout[2] * berth_dtype_size(array->dtype);
    if (bytes <= (size_t)MOST_BLOCKS * BLOCK_BYTES) {
        return bytes == 0 ? hash : hash_block(hash, array->data, bytes);
    }
    size_t stride = (bytes - BLOCK_BYTES) / (MOST_BLOCKS - 1);
    for (size_t block = 0; block < MOST_BLOCKS; block++) {
        hash = hash_block(hash, (const uint8_t *)array->data + block * stride, BLOCK_BYTES);
    }
    return hash;
}

/* A data set's arrays do not change, so later fits need not read them again. */
static uint64_t hash_dataset(berth_dataset *data) {
    if (data != NULL && data->fingerprint == 0) {
        data->fingerprint = HASH_START;
        for (size_t c = 0; c < column_count(&data->samples); c++) {
            data->fingerprint = hash_array(data->fingerprint, bt_column(&data->samples, c));
        }
    }
    return data != NULL ? data->fingerprint : 0;
}

uint64_t bt_fit_fingerprint(const berth_model *model, berth_dataset *data,
                            const berth_fit_options *options) {
    const uint64_t sets[] = {hash_dataset(data), hash_dataset(options->validation)};
    uint64_t hash = bt_hash(HASH_START, sets, sizeof sets);
    for (size_t i = 0; i < model->inputs.count; i++) {
        float scale = (float)bt_model_scale(model, i);
        hash = bt_hash(hash, &scale, sizeof scale);
    }
    size_t classes = options->class_weights != NULL ? options->class_count : 0;
    hash = bt_hash(hash, options->class_weights, classes * sizeof *options->class_weights);
    return hash != 0 ? hash : 1;
}

berth_status berth_model_weights_fingerprint(berth_model *model, uint64_t *fingerprint) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check_built(model));
    REQUIRE(model->context, fingerprint);
    *fingerprint = HASH_START;
    for (size_t i = 0; i < model->weights.count; i++) {
        berth_variable *weight = model->weights.items[i]->variable;
        if (weight->writes == 0) {
            continue;
        }
        void *values = NULL;
        size_t bytes = 0;
        TRY(bt_variable_copy_out(weight, &values, &bytes));
        *fingerprint = hash_block(*fingerprint, values, bytes);
        free(values);
    }
    return BERTH_OK;
}
