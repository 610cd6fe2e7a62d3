/* Reads what a header says of an array, and later its values, from any of the three layouts. */
#include "io/hdf5/dataset.h"

#include <stdlib.h>

enum {
    FIRST_LAYOUT_VERSION = 3, /* That of HDF5 1.6.3, from 2004. */
    LAST_LAYOUT_VERSION = 5,
    HAS_FILL_VALUE = 0x20,
    BLOCK_BYTES = 32 * 1024, /* Of data that needs converting. */
    FILTER_SPARE_BYTES = 1024
};

static berth_status read_fill_value(h5_reader *self, const h5_message *messages,
                                    h5_dataset *dataset) {
    h5_cursor fields;
    bool has_value = false;
    if (bt_h5_find_message(messages, MESSAGE_FILL_VALUE, &fields)) {
        uint64_t version = take_number(&fields, 1);
        REQUIRE(self, version >= 1 && version <= 3, "fill value");
        skip_bytes(&fields, version < 3 ? 2 : 0); /* When to allocate, and when to fill. */
        uint64_t flags = take_number(&fields, 1);
        has_value = (version < 3 ? flags : flags & HAS_FILL_VALUE) != 0;
    } else {
        has_value = bt_h5_find_message(messages, MESSAGE_OLD_FILL_VALUE, &fields);
    }
    if (has_value) {
        uint64_t size = take_number(&fields, 4);
        dataset->fill_value = take_bytes(&fields, size);
        REQUIRE(self, !fields.overrun && (size == 0 || size == dataset->elements.size),
                "fill value");
    }
    return BERTH_OK;
}

static berth_status read_unchunked_layout(h5_reader *self, h5_cursor fields, h5_dataset *dataset) {
    uint64_t bytes = dataset->elements.bytes;
    REQUIRE(self, dataset->pipeline.count == 0, "layout");
    if (dataset->layout == LAYOUT_COMPACT) {
        dataset->compact_data = take_bytes(&fields, take_number(&fields, 2));
        return !fields.overrun && dataset->compact_data.left == bytes ? BERTH_OK
                                                                      : BAD(self, "layout");
    }
    dataset->address = bt_h5_take_address(self, &fields);
    REQUIRE(self, bt_h5_take_length(self, &fields) == bytes && !fields.overrun, "layout");
    return dataset->address == UNDEFINED_ADDRESS || bytes == 0
               ? BERTH_OK
               : bt_h5_claim(self, "layout", dataset->address, bytes);
}

static berth_status read_layout(h5_reader *self, h5_cursor fields, h5_dataset *dataset) {
    uint64_t version = take_number(&fields, 1);
    dataset->layout = take_number(&fields, 1);
    if (version < FIRST_LAYOUT_VERSION || version > LAST_LAYOUT_VERSION) {
        return REFUSED(self, "has a layout of version %d", (int)version);
    }
    if (dataset->layout == LAYOUT_VIRTUAL) {
        return REFUSED(self, "is a virtual dataset");
    }
    REQUIRE(self, dataset->layout <= LAYOUT_CHUNKED, "layout");
    if (dataset->layout != LAYOUT_CHUNKED) {
        return read_unchunked_layout(self, fields, dataset);
    }
    dataset->chunks = bt_region_alloc(&self->arena, 1, sizeof *dataset->chunks);
    return dataset->chunks == NULL
               ? FAIL_ALLOCATION(self)
               : bt_h5_describe_chunks(self, version, fields, &dataset->elements, dataset->chunks);
}

berth_status bt_h5_describe_dataset(h5_reader *self, const h5_message *messages,
                                    h5_dataset *dataset) {
    if (bt_h5_find_message(messages, MESSAGE_EXTERNAL_FILES, NULL)) {
        return REFUSED(self, "has external storage");
    }
    h5_cursor datatype;
    h5_cursor dataspace;
    h5_cursor layout;
    REQUIRE(self,
            bt_h5_find_message(messages, MESSAGE_DATATYPE, &datatype) &&
                bt_h5_find_message(messages, MESSAGE_DATASPACE, &dataspace) &&
                bt_h5_find_message(messages, MESSAGE_LAYOUT, &layout),
            "object header");
    TRY(bt_h5_describe_elements(self, datatype, dataspace, &dataset->elements));
    h5_cursor filters;
    if (bt_h5_find_message(messages, MESSAGE_FILTERS, &filters)) {
        TRY(bt_h5_read_pipeline(self, filters, &dataset->pipeline));
    }
    TRY(read_layout(self, layout, dataset));
    if (dataset->elements.bytes > self->array_allowance) {
        return DAMAGED(self, "claims more than the file holds");
    }
    self->array_allowance -= dataset->elements.bytes;
    return read_fill_value(self, messages, dataset);
}

/* An array on its way to memory. */
typedef struct {
    const h5_dataset *dataset;
    hdf5_type type;
    uint8_t *data;
    h5_chunk_buffer buffer;
} transfer;

static void store(const transfer *job, const uint8_t *from, uint64_t place, uint64_t count) {
    bt_h5_convert(&job->dataset->elements, from, count, job->type,
                  job->data + place * hdf5_type_size(job->type));
}

static void fill(const transfer *job) {
    const h5_dataset *dataset = job->dataset;
    if (dataset->fill_value.left == 0) {
        memset(job->data, 0, dataset->elements.count * hdf5_type_size(job->type));
        return;
    }
    for (uint64_t place = 0; place < dataset->elements.count; place++) {
        store(job, dataset->fill_value.next, place, 1);
    }
}

static berth_status read_contiguous(h5_reader *self, const transfer *job) {
    const h5_elements *elements = &job->dataset->elements;
    uint64_t address = job->dataset->address;
    if (address == UNDEFINED_ADDRESS) {
        fill(job);
        return BERTH_OK;
    }
    if (bt_h5_are_native(elements, job->type)) {
        return bt_h5_fetch(self, address, job->data, elements->bytes);
    }
    uint8_t block[BLOCK_BYTES];
    for (uint64_t done = 0; done < elements->bytes; done += sizeof block) {
        size_t size = elements->bytes - done < sizeof block ? elements->bytes - done : sizeof block;
        TRY(bt_h5_fetch(self, address + done, block, size));
        store(job, block, done / elements->size, size / elements->size);
    }
    return BERTH_OK;
}

/* How many of a chunk's places along an axis are within the array. */
static uint64_t extent(const h5_dataset *dataset, const h5_chunk *chunk, int64_t axis) {
    uint64_t left = (uint64_t)dataset->elements.shape.dims[axis] - chunk->origin[axis];
    return left < dataset->chunks->sizes[axis] ? left : dataset->chunks->sizes[axis];
}

static bool crosses_an_edge(const h5_dataset *dataset, const h5_chunk *chunk) {
    bool crosses = false;
    for (int64_t axis = 0; axis < dataset->elements.shape.rank; axis++) {
        crosses = crosses || extent(dataset, chunk, axis) < dataset->chunks->sizes[axis];
    }
    return crosses;
}

/* `from` and `to` are the places in the chunk and in the array, by the axes before `axis`. */
static void scatter(const transfer *job, const h5_chunk *chunk, int64_t axis, uint64_t from,
                    uint64_t to) {
    const h5_elements *elements = &job->dataset->elements;
    uint64_t count = extent(job->dataset, chunk, axis);
    from *= job->dataset->chunks->sizes[axis];
    to = to * (uint64_t)elements->shape.dims[axis] + chunk->origin[axis];
    if (axis + 1 == elements->shape.rank) {
        store(job, job->buffer.bytes + from * elements->size, to, count);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        scatter(job, chunk, axis + 1, from + i, to + i);
    }
}

static berth_status read_chunk(h5_reader *self, const h5_chunk *chunk, void *user) {
    transfer *job = user;
    const h5_dataset *dataset = job->dataset;
    REQUIRE(self, chunk->size <= job->buffer.capacity, "chunk");
    job->buffer.size = chunk->size;
    TRY(bt_h5_fetch(self, chunk->address, job->buffer.bytes, chunk->size));
    if (!dataset->chunks->has_plain_edges || !crosses_an_edge(dataset, chunk)) {
        TRY(bt_h5_undo_filters(self, &dataset->pipeline, chunk->skipped, &job->buffer));
    }
    REQUIRE(self, job->buffer.size == dataset->chunks->bytes, "chunk");
    scatter(job, chunk, 0, 0, 0);
    return BERTH_OK;
}

/* Deflate can make a chunk longer, by an eighth if it spends 9 bits on each byte. */
static berth_status read_chunked(h5_reader *self, transfer *job) {
    const h5_dataset *dataset = job->dataset;
    size_t capacity = dataset->chunks->bytes + dataset->chunks->bytes / 8 + FILTER_SPARE_BYTES;
    job->buffer = (h5_chunk_buffer){malloc(capacity), malloc(capacity), 0, capacity};
    fill(job);
    berth_status status =
        job->buffer.bytes == NULL || job->buffer.spare == NULL
            ? FAIL_ALLOCATION(self)
            : bt_h5_walk_chunks(self, &dataset->elements, dataset->chunks, read_chunk, job);
    free(job->buffer.bytes);
    free(job->buffer.spare);
    return status;
}

static bool has_storage(const h5_dataset *dataset) {
    return (dataset->layout == LAYOUT_CHUNKED ? dataset->chunks->first.address
                                              : dataset->address) != UNDEFINED_ADDRESS;
}

berth_status bt_h5_read_dataset(h5_reader *self, const h5_dataset *dataset, hdf5_type type,
                                void *data) {
    if (!are_numbers(&dataset->elements)) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "%.200s holds neither IEEE floats of 16, 32 or 64 bits nor integers of 32 "
                       "or 64; save the model again with float32 weights",
                       self->subject);
    }
    if (dataset->elements.count == 0) {
        return BERTH_OK;
    }
    /* HDF5 would give zeros, but a save that was broken off is far likelier than such a weight. */
    if (!has_storage(dataset) && dataset->fill_value.left == 0) {
        return DAMAGED(self, "was never written");
    }
    transfer job = {dataset, type, data};
    if (dataset->layout == LAYOUT_COMPACT) {
        store(&job, dataset->compact_data.next, 0, dataset->elements.count);
        return BERTH_OK;
    }
    return dataset->layout == LAYOUT_CHUNKED ? read_chunked(self, &job)
                                             : read_contiguous(self, &job);
}
