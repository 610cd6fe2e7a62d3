/* Lists a group's links and attributes. Both are messages, which lie in its header while they are
 * few, and otherwise in a fractal heap with a B-tree. An old group has a symbol table for links. */
#include "io/hdf5/members.h"

#include "io/hdf5/btree.h"
#include "io/hdf5/fractal_heap.h"

/* The flags of a link message. */
enum { SIZE_OF_NAME_SIZE = 0x03, HAS_ORDER = 0x04, HAS_KIND = 0x08, HAS_CHARACTER_SET = 0x10 };

enum { TRACKS_ORDER = 0x01, CACHE_OF_SOFT_LINK = 2, TREE_OF_LINKS = 5, TREE_OF_ATTRIBUTES = 8 };

static berth_status add_link(h5_reader *self, h5_map *links, h5_cursor name, h5_link link) {
    REQUIRE(self, memchr(name.next, '/', name.left) == NULL, "link");
    REQUIRE(self, memchr(name.next, '\0', name.left) == NULL, "link");
    h5_link *kept = bt_region_alloc(&self->arena, 1, sizeof *kept);
    if (kept == NULL) {
        return FAIL_ALLOCATION(self);
    }
    *kept = link;
    return bt_h5_add_unique(self, "link", links, name_key(name.next, name.left), kept);
}

static berth_status add_link_message(h5_reader *self, h5_map *links, h5_cursor fields) {
    REQUIRE(self, take_number(&fields, 1) == 1, "link");
    uint64_t flags = take_number(&fields, 1);
    h5_link link = {(flags & HAS_KIND) != 0 ? take_number(&fields, 1) : LINK_HARD};
    skip_bytes(&fields, (flags & HAS_ORDER) != 0 ? 8 : 0);
    skip_bytes(&fields, (flags & HAS_CHARACTER_SET) != 0 ? 1 : 0);
    h5_cursor name = take_bytes(&fields, take_number(&fields, 1U << (flags & SIZE_OF_NAME_SIZE)));
    link.address = link.kind == LINK_HARD ? bt_h5_take_address(self, &fields) : UNDEFINED_ADDRESS;
    REQUIRE(self, !fields.overrun, "link");
    return add_link(self, links, name, link);
}

static h5_cursor take_attribute_part(h5_cursor *fields, uint64_t size, uint64_t version) {
    h5_cursor field = take_bytes(fields, size);
    skip_bytes(fields, version == 1 ? padded(size) - size : 0);
    return field;
}

static berth_status add_attribute_message(h5_reader *self, h5_map *attributes, h5_cursor fields) {
    h5_attribute *attribute = bt_region_alloc(&self->arena, 1, sizeof *attribute);
    if (attribute == NULL) {
        return FAIL_ALLOCATION(self);
    }
    uint64_t version = take_number(&fields, 1);
    attribute->is_shared = take_number(&fields, 1) != 0 && version > 1;
    uint64_t name_size = take_number(&fields, 2);
    uint64_t datatype_size = take_number(&fields, 2);
    uint64_t dataspace_size = take_number(&fields, 2);
    skip_bytes(&fields, version == 3 ? 1 : 0); /* The name's character set. */
    h5_cursor name = take_attribute_part(&fields, name_size, version);
    attribute->datatype = take_attribute_part(&fields, datatype_size, version);
    attribute->dataspace = take_attribute_part(&fields, dataspace_size, version);
    attribute->data = fields;
    REQUIRE(self, version >= 1 && version <= 3 && !fields.overrun, "attribute");
    size_t length = bt_text_length((const char *)name.next, name.left);
    REQUIRE(self, length + 1 == name.left, "attribute");
    return bt_h5_add_unique(self, "attribute", attributes, name_key(name.next, length), attribute);
}

/* How links differ from attributes. */
typedef struct {
    uint64_t message_type;
    uint64_t info_type; /* The message that has the heap and the B-tree, */
    size_t order_size;  /* after a field of this size if the order of creation is tracked. */
    uint64_t tree_type;
    size_t id_place; /* In a record of the tree. An attribute's message flags follow the ID. */
    berth_status (*add)(h5_reader *self, h5_map *members, h5_cursor message);
} member_class;

static const member_class link_class = {MESSAGE_LINK,    MESSAGE_LINK_INFO, 8, TREE_OF_LINKS, 4,
                                        add_link_message};
static const member_class attribute_class = {
    MESSAGE_ATTRIBUTE, MESSAGE_ATTRIBUTE_INFO, 2, TREE_OF_ATTRIBUTES, 0, add_attribute_message};

typedef struct {
    const member_class *kind;
    h5_map *members;
    h5_fractal_heap heap;
} dense_storage;

static berth_status add_record(h5_reader *self, h5_cursor record, void *user) {
    dense_storage *dense = user;
    skip_bytes(&record, dense->kind->id_place);
    h5_cursor id = take_bytes(&record, dense->heap.id_size);
    if (record.left > 0 && (take_number(&record, 1) & MESSAGE_IS_SHARED) != 0) {
        return REFUSED_SHARING(self);
    }
    h5_cursor message;
    TRY(bt_h5_find_heap_object(self, &dense->heap, id, &message));
    return dense->kind->add(self, dense->members, message);
}

static berth_status read_dense(h5_reader *self, const member_class *kind, h5_cursor info,
                               h5_map *members) {
    uint64_t version = take_number(&info, 1);
    skip_bytes(&info, (take_number(&info, 1) & TRACKS_ORDER) != 0 ? kind->order_size : 0);
    uint64_t heap = bt_h5_take_address(self, &info);
    uint64_t tree = bt_h5_take_address(self, &info);
    REQUIRE(self, version == 0 && !info.overrun, "object header");
    if (heap == UNDEFINED_ADDRESS) {
        return BERTH_OK;
    }
    dense_storage dense = {kind, members};
    TRY(bt_h5_load_fractal_heap(self, heap, &dense.heap));
    return bt_h5_walk_new_tree(self, tree, (h5_walk){kind->tree_type, add_record, &dense});
}

static berth_status read_members(h5_reader *self, const member_class *kind,
                                 const h5_message *messages, h5_map *members) {
    for (const h5_message *message = messages; message != NULL; message = message->next) {
        if (message->type == kind->message_type) {
            TRY(kind->add(self, members, message->body));
        } else if (message->type == kind->info_type) {
            TRY(read_dense(self, kind, message->body, members));
        }
    }
    return BERTH_OK;
}

typedef struct {
    h5_map *links;
    h5_cursor names; /* The data of its local heap. */
} symbol_table;

static berth_status add_symbol(h5_reader *self, const symbol_table *table, h5_cursor entry) {
    h5_cursor rest = table->names;
    skip_bytes(&rest, bt_h5_take_length(self, &entry));
    /* A name that is cut short here is too long for any path, and is refused as that. */
    size_t room = rest.left < MAX_HDF5_PATH_BYTES ? rest.left : MAX_HDF5_PATH_BYTES;
    h5_cursor name = take_bytes(&rest, bt_text_length((const char *)rest.next, room));
    REQUIRE(self, rest.left > 0, "symbol table");
    h5_link link = {.address = bt_h5_take_address(self, &entry)};
    link.kind = take_number(&entry, 4) == CACHE_OF_SOFT_LINK ? LINK_SOFT : LINK_HARD;
    return add_link(self, table->links, name, link);
}

static berth_status read_symbol_node(h5_reader *self, h5_cursor record, void *table) {
    enum { PREFIX_BYTES = 8, CACHE_BYTES = 24 };
    skip_bytes(&record, self->length_size);
    uint64_t address = bt_h5_take_address(self, &record);
    h5_prefix prefix;
    TRY(bt_h5_peek(self, address, &prefix));
    REQUIRE(self, take_signature(&prefix.fields, "SNOD") && take_number(&prefix.fields, 1) == 1,
            "symbol table");
    skip_bytes(&prefix.fields, 1);
    size_t entry_size = self->length_size + self->address_size + CACHE_BYTES;
    h5_cursor node;
    TRY(bt_h5_load(self, "symbol table", address,
                   PREFIX_BYTES + take_number(&prefix.fields, 2) * entry_size, &node));
    skip_bytes(&node, PREFIX_BYTES);
    while (node.left > 0) {
        TRY(add_symbol(self, table, take_bytes(&node, entry_size)));
    }
    return BERTH_OK;
}

static berth_status load_local_heap(h5_reader *self, uint64_t address, h5_cursor *data) {
    h5_cursor fields;
    TRY(bt_h5_load(self, "local heap", address, 8 + 2 * self->length_size + self->address_size,
                   &fields));
    REQUIRE(self, take_signature(&fields, "HEAP") && take_number(&fields, 1) == 0, "local heap");
    skip_bytes(&fields, 3);
    uint64_t size = bt_h5_take_length(self, &fields);
    skip_bytes(&fields, self->length_size); /* Free space. */
    return bt_h5_load(self, "local heap", bt_h5_take_address(self, &fields), size, data);
}

berth_status bt_h5_read_links(h5_reader *self, const h5_message *messages, h5_map *links) {
    h5_cursor fields;
    if (!bt_h5_find_message(messages, MESSAGE_SYMBOL_TABLE, &fields)) {
        return read_members(self, &link_class, messages, links);
    }
    uint64_t tree = bt_h5_take_address(self, &fields);
    symbol_table table = {links};
    TRY(load_local_heap(self, bt_h5_take_address(self, &fields), &table.names));
    return bt_h5_walk_old_tree(self, tree, self->length_size,
                               (h5_walk){TREE_OF_SYMBOLS, read_symbol_node, &table});
}

berth_status bt_h5_read_attributes(h5_reader *self, const h5_message *messages,
                                   h5_map *attributes) {
    return read_members(self, &attribute_class, messages, attributes);
}
