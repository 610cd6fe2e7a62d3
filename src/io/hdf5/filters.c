/* Reads a pipeline of filters, and runs it backwards. */
#include "io/hdf5/filters.h"

#include <zlib.h>

#include "io/hdf5/checksum.h"

static const char part[] = "filter pipeline";

static berth_status take_filter(h5_reader *self, h5_cursor *fields, bool is_old,
                                h5_pipeline *pipeline) {
    uint64_t filter = take_number(fields, 2);
    REQUIRE(self, filter > 0, part);
    if (filter > FILTER_FLETCHER32) {
        return REFUSED(self, "needs a filter plugin (number %d)", (int)filter);
    }
    if (memchr(pipeline->filters, (int)filter, pipeline->count) != NULL) {
        return REFUSED(self, "has the same filter twice");
    }
    pipeline->filters[pipeline->count++] = (uint8_t)filter;
    uint64_t name_size = is_old ? take_number(fields, 2) : 0;
    skip_bytes(fields, 2); /* Whether it is optional. */
    uint64_t values_size = 4 * take_number(fields, 2);
    skip_bytes(fields, name_size);
    h5_cursor values = take_bytes(fields, is_old ? padded(values_size) : values_size);
    if (filter == FILTER_SHUFFLE) {
        pipeline->shuffled_size = take_number(&values, 4);
        REQUIRE(self, pipeline->shuffled_size > 0, part);
    }
    return BERTH_OK;
}

berth_status bt_h5_read_pipeline(h5_reader *self, h5_cursor fields, h5_pipeline *pipeline) {
    uint64_t version = take_number(&fields, 1);
    uint64_t count = take_number(&fields, 1);
    REQUIRE(self, version == 1 || version == 2, part);
    skip_bytes(&fields, version == 1 ? 6 : 0);
    for (uint64_t i = 0; i < count; i++) {
        TRY(take_filter(self, &fields, version == 1, pipeline));
    }
    return fields.overrun ? BAD(self, part) : BERTH_OK;
}

static void change_places(h5_chunk_buffer *buffer) {
    uint8_t *result = buffer->spare;
    buffer->spare = buffer->bytes;
    buffer->bytes = result;
}

static berth_status inflate_chunk(h5_reader *self, h5_chunk_buffer *buffer) {
    uLongf size = (uLongf)min_of((int64_t)buffer->capacity, UINT32_MAX); /* The most in a chunk. */
    int outcome = uncompress(buffer->spare, &size, buffer->bytes, (uLong)buffer->size);
    if (outcome != Z_OK) {
        return outcome == Z_MEM_ERROR ? FAIL_ALLOCATION(self)
                                      : DAMAGED(self, "has a chunk that cannot be inflated");
    }
    buffer->size = size;
    change_places(buffer);
    return BERTH_OK;
}

/* The first bytes of all elements are stored together, then the second, and last any remainder. */
static void unshuffle(h5_chunk_buffer *buffer, size_t element_size) {
    size_t count = buffer->size / element_size;
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < element_size; byte++) {
            buffer->spare[i * element_size + byte] = buffer->bytes[byte * count + i];
        }
    }
    size_t done = count * element_size;
    memcpy(buffer->spare + done, buffer->bytes + done, buffer->size - done);
    change_places(buffer);
}

static berth_status verify(h5_reader *self, h5_chunk_buffer *buffer) {
    h5_cursor chunk = {buffer->bytes, buffer->size};
    if (!bt_h5_strip_fletcher32(&chunk)) {
        return DAMAGED(self, "has a chunk that fails its checksum");
    }
    buffer->size = chunk.left;
    return BERTH_OK;
}

berth_status bt_h5_undo_filters(h5_reader *self, const h5_pipeline *pipeline, uint64_t skipped,
                                h5_chunk_buffer *buffer) {
    for (size_t i = pipeline->count; i-- > 0;) {
        if ((skipped >> i & 1) != 0) {
            continue;
        }
        if (pipeline->filters[i] == FILTER_SHUFFLE) {
            unshuffle(buffer, pipeline->shuffled_size);
        } else {
            TRY(pipeline->filters[i] == FILTER_DEFLATE ? inflate_chunk(self, buffer)
                                                       : verify(self, buffer));
        }
    }
    return BERTH_OK;
}
