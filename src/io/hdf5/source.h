/* The file under a reader, from which all its parts get their bytes.
 *
 * In a sound file no two structures share a byte. So each is claimed before it is read, and a claim
 * on bytes that are taken, or that lie outside the file, is damage. That one rule ends every cycle,
 * and bounds all the work and memory by the size of the file. */
#ifndef BERTH_IO_HDF5_SOURCE_H
#define BERTH_IO_HDF5_SOURCE_H

#include "io/hdf5/cursor.h"
#include "io/hdf5/map.h"
#include "io/hdf5/reader.h"

struct h5_reader {
    berth_context *context;
    const char *path;
    storage *bytes;
    uint64_t end;        /* Of the addresses. */
    size_t address_size; /* The superblock's "size of offsets". */
    size_t length_size;
    region arena;
    h5_map claimed;
    h5_map objects;           /* By address. */
    h5_map collections;       /* Those of the global heap that are loaded, by address. */
    uint64_t array_allowance; /* The bytes that further arrays may have, once they are inflated. */
    struct h5_object *root;
    const char *subject; /* The path of the object in hand, for messages. */
};

/* Each records a failure of the object in hand. `what` continues a sentence that starts with it. */
PRINTF_LIKE(2) void bt_h5_report_damage(const h5_reader *self, const char *what, ...);
PRINTF_LIKE(2) void bt_h5_report_refusal(const h5_reader *self, const char *what, ...);

#define DAMAGED(self, ...) (bt_h5_report_damage(self, __VA_ARGS__), (berth_status)BERTH_ERROR_DATA)
#define REFUSED(self, ...) \
    (bt_h5_report_refusal(self, __VA_ARGS__), (berth_status)BERTH_ERROR_UNSUPPORTED)

/* `part` names a structure of the object in hand, here and below. */
#define BAD(self, part) DAMAGED(self, "has a bad %s", part)
#define REQUIRE(self, condition, part) TRY((condition) ? BERTH_OK : BAD(self, part))

/* An address whose bits are all set gives UNDEFINED_ADDRESS. */
uint64_t bt_h5_take_address(const h5_reader *self, h5_cursor *from);
uint64_t bt_h5_take_length(const h5_reader *self, h5_cursor *from);

/* Adds to a map that is in the reader's arena. It is damage if the key is there already. */
berth_status bt_h5_add_unique(h5_reader *self, const char *part, h5_map *map, h5_key key,
                              void *value);

berth_status bt_h5_claim(h5_reader *self, const char *part, uint64_t address, uint64_t size);

/* Reads bytes that were claimed. */
berth_status bt_h5_fetch(h5_reader *self, uint64_t address, void *data, size_t size);

/* Claims bytes and reads them into the arena. */
berth_status bt_h5_load(h5_reader *self, const char *part, uint64_t address, uint64_t size,
                        h5_cursor *block);

/* A signature, a version and a checksum. */
enum { SEAL_BYTES = 9 };

/* The same for a structure that has a signature and a version of 0 first, and a checksum last,
 * which are its seal. `size` and `fields` are of what lies between. */
berth_status bt_h5_load_sealed(h5_reader *self, const char *part, const char *signature,
                               uint64_t address, uint64_t size, h5_cursor *fields);

/* The start of a structure, from which to learn its size. It holds the longest superblock. */
typedef struct {
    uint8_t bytes[104];
    h5_cursor fields;
} h5_prefix;

/* Reads as much of a prefix as the file has, and claims nothing. */
berth_status bt_h5_peek(h5_reader *self, uint64_t address, h5_prefix *prefix);

#endif
