/* Reads object headers of versions 1 and 2, with their continuations. */
#include "io/hdf5/header.h"

#include "io/hdf5/checksum.h"

static const char part[] = "object header";

/* The flags of a header of version 2. */
enum { SIZE_OF_SIZE = 0x03, TRACKS_ORDER = 0x04, HAS_THRESHOLDS = 0x10, HAS_TIMES = 0x20 };

enum { MESSAGE_MUST_BE_KNOWN = 0x80, OLD_PREFIX_BYTES = 16 };

typedef struct {
    bool is_old;
    size_t type_size;  /* A message begins with its type, its size and its flags, */
    size_t spare_size; /* and then this much padding or order of creation. */
    h5_message **end;  /* Of the list. */
} header;

static berth_status take_message(h5_reader *self, header *found, h5_cursor *block) {
    uint64_t type = take_number(block, found->type_size);
    uint64_t size = take_number(block, 2);
    uint64_t flags = take_number(block, 1);
    skip_bytes(block, found->spare_size);
    h5_cursor body = take_bytes(block, size);
    REQUIRE(self, !body.overrun && (!found->is_old || size == padded(size)), part);
    if (type == MESSAGE_NIL) {
        return BERTH_OK;
    }
    if ((flags & MESSAGE_IS_SHARED) != 0) {
        return REFUSED_SHARING(self);
    }
    if ((flags & MESSAGE_MUST_BE_KNOWN) != 0 && type > LAST_MESSAGE_TYPE) {
        return REFUSED(self, "has a message of the unknown type %d", (int)type);
    }
    h5_message *message = bt_region_alloc(&self->arena, 1, sizeof *message);
    if (message == NULL) {
        return FAIL_ALLOCATION(self);
    }
    *message = (h5_message){type, body};
    *found->end = message;
    found->end = &message->next;
    return BERTH_OK;
}

/* A gap that is too small for a message may end the block. */
static berth_status take_messages(h5_reader *self, header *found, h5_cursor block) {
    while (block.left >= found->type_size + 3 + found->spare_size) {
        TRY(take_message(self, found, &block));
    }
    return BERTH_OK;
}

static berth_status read_old_start(h5_reader *self, header *found, uint64_t address,
                                   h5_cursor prefix) {
    REQUIRE(self, take_number(&prefix, 1) == 1, part);
    skip_bytes(&prefix, 7); /* The counts of messages and of links. */
    h5_cursor block;
    TRY(bt_h5_load(self, part, address, OLD_PREFIX_BYTES + take_number(&prefix, 4), &block));
    skip_bytes(&block, OLD_PREFIX_BYTES);
    *found = (header){true, 2, 3, found->end};
    return take_messages(self, found, block);
}

static berth_status read_new_start(h5_reader *self, header *found, uint64_t address,
                                   h5_cursor prefix) {
    const uint8_t *start = prefix.next;
    REQUIRE(self, take_signature(&prefix, "OHDR") && take_number(&prefix, 1) == 2, part);
    uint64_t flags = take_number(&prefix, 1);
    skip_bytes(&prefix, (flags & HAS_TIMES) != 0 ? 16 : 0);
    skip_bytes(&prefix, (flags & HAS_THRESHOLDS) != 0 ? 4 : 0);
    uint64_t size = take_number(&prefix, 1U << (flags & SIZE_OF_SIZE));
    REQUIRE(self, !prefix.overrun && size <= self->end, part);
    size_t prefix_size = (size_t)(prefix.next - start);
    h5_cursor block;
    TRY(bt_h5_load(self, part, address, prefix_size + size + CHECKSUM_BYTES, &block));
    REQUIRE(self, bt_h5_strip_lookup3(&block), part);
    skip_bytes(&block, prefix_size);
    *found = (header){false, 1, (flags & TRACKS_ORDER) != 0 ? 2 : 0, found->end};
    return take_messages(self, found, block);
}

static berth_status read_continuation(h5_reader *self, header *found, h5_cursor body) {
    uint64_t address = bt_h5_take_address(self, &body);
    h5_cursor block;
    TRY(bt_h5_load(self, part, address, bt_h5_take_length(self, &body), &block));
    REQUIRE(self, found->is_old || (bt_h5_strip_lookup3(&block) && take_signature(&block, "OCHK")),
            part);
    return take_messages(self, found, block);
}

berth_status bt_h5_read_header(h5_reader *self, uint64_t address, h5_message **messages) {
    *messages = NULL;
    header found = {.end = messages};
    h5_prefix prefix;
    TRY(bt_h5_peek(self, address, &prefix));
    h5_cursor start = prefix.fields;
    TRY(take_signature(&start, "OHDR") ? read_new_start(self, &found, address, prefix.fields)
                                       : read_old_start(self, &found, address, prefix.fields));
    /* The list grows meanwhile. */
    for (const h5_message *message = *messages; message != NULL; message = message->next) {
        if (message->type == MESSAGE_CONTINUATION) {
            TRY(read_continuation(self, &found, message->body));
        }
    }
    return BERTH_OK;
}

bool bt_h5_find_message(const h5_message *messages, uint64_t type, h5_cursor *body) {
    while (messages != NULL && messages->type != type) {
        messages = messages->next;
    }
    if (messages != NULL && body != NULL) {
        *body = messages->body;
    }
    return messages != NULL;
}
