/* What the reader and the writer both know of the HDF5 File Format Specification, version 3.0.
 * Fields are little-endian, and the comments in this folder name them as the specification does. */
#ifndef BERTH_IO_HDF5_FORMAT_H
#define BERTH_IO_HDF5_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What elements are in memory. */
typedef enum { HDF5_FLOAT32, HDF5_INT32, HDF5_INT64 } hdf5_type;

#define HDF5_SIGNATURE "\x89HDF\r\n\x1A\n"
#define UNDEFINED_ADDRESS UINT64_MAX

/* The types of the messages in an object's header. */
enum {
    MESSAGE_NIL = 0x00,
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_LINK_INFO = 0x02,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_OLD_FILL_VALUE = 0x04,
    MESSAGE_FILL_VALUE = 0x05,
    MESSAGE_LINK = 0x06,
    MESSAGE_EXTERNAL_FILES = 0x07,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_FILTERS = 0x0B,
    MESSAGE_ATTRIBUTE = 0x0C,
    MESSAGE_CONTINUATION = 0x10,
    MESSAGE_SYMBOL_TABLE = 0x11,
    MESSAGE_ATTRIBUTE_INFO = 0x15,
    LAST_MESSAGE_TYPE = 0x18
};

/* The classes of datatypes, and the bits that qualify a number. */
enum { CLASS_INTEGER = 0, CLASS_FLOAT = 1, CLASS_STRING = 3, CLASS_VARIABLE_LENGTH = 9 };
enum { TYPE_BIG_ENDIAN = 0x01, TYPE_SIGNED = 0x08, TYPE_IMPLIED_ONE = 0x20 };

enum { LAYOUT_COMPACT, LAYOUT_CONTIGUOUS, LAYOUT_CHUNKED, LAYOUT_VIRTUAL };

/* What a B-tree of version 1 indexes. */
enum { TREE_OF_SYMBOLS, TREE_OF_CHUNKS };

static inline size_t hdf5_type_size(hdf5_type type) {
    return type == HDF5_INT64 ? sizeof(int64_t) : sizeof(int32_t);
}

/* The older structures pad their parts to multiples of 8 bytes. */
static inline uint64_t padded(uint64_t size) {
    return (size + 7) / 8 * 8;
}

#endif
