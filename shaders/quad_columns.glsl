/* How the direct kernels read four neighbouring columns at once. It needs the constant SOURCE. */
#include "direct.h"

/* Where four floats lie, from some common start. */
STRUCT(quad_offsets) {
    uint of[4];
};

/* The last column stands in for any that is missing. */
FUNCTION quad_offsets columns_from(uint first, uint count, bool whole) {
    quad_offsets columns;
    UNROLL
    for (uint j = 0u; j < 4u; j++) {
        columns.of[j] = whole ? first + j : min(first + j, count - 1u);
    }
    return columns;
}

/* The first of the source's channels in each column's group. */
FUNCTION quad_offsets source_channels(quad_offsets columns, divisor group_columns, uint depth) {
    quad_offsets channels = columns;
    UNROLL
    for (uint j = 0u; j < 4u; j++) {
        if (SOURCE != SOURCE_QUAD) {
            channels.of[j] = quotient(columns.of[j], group_columns) * depth;
        }
    }
    return channels;
}

/* If they are `together`, they must be neighbours and the first a multiple of 4. */
#define READ_QUAD(from, start, offsets, together) \
    ((together) ? QUAD(from, (start) + offsets.of[0]) \
                : FLOAT4(from[(start) + offsets.of[0]], from[(start) + offsets.of[1]], \
                         from[(start) + offsets.of[2]], from[(start) + offsets.of[3]]))

#define READ_SOURCE(start, channels) \
    (SOURCE == SOURCE_SHARED ? ALL_FOUR(source[(start) + channels.of[0]]) \
                             : READ_QUAD(source, start, channels, SOURCE == SOURCE_QUAD))
