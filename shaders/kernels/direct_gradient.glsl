/* Partial sums of the gradient of a kernel that has few rows: it is depthwise, or has few channels
 * in a group. A column sum then adds them in a fixed order.
 *
 * A thread sums GRADIENT_ROWS rows by four columns at one pixel of dy, over IMAGES images, so it
 * finds only once where its taps fall. A group has GRADIENT_QUADS slots, which are a quad of
 * columns and a split each, by the GRADIENT_PIXELS pixels that a split is the sum of. */
CONSTANT(1, SOURCE);
CONSTANT(2, WHOLE); /* Whether the columns are a multiple of 4. */
CONSTANT(3, IMAGES);

#include "quad_columns.glsl"

/* The rows that pass through shared memory at a time. Each of their sums needs a thread. */
#define ROUND_ROWS 3u
#define SLOT_COLUMNS (4u * GRADIENT_QUADS)
#define ROUND_SUMS (ROUND_ROWS * SLOT_COLUMNS)

#define OUTSIDE 0xFFFFFFFFu

STRUCT(slot) {
    uint split;
    uint first_column;
};

FUNCTION slot find_slot(direct_gradient_parameters s, uint number) {
    slot found;
    found.split = quotient(number, s.quads);
    found.first_column = 4u * (number - found.split * s.quads.value);
    return found;
}

/* Where in its image the pixel is that a row reads, less its group's first channel. A coordinate
 * before the image wraps round to a large number, so it is outside as well. */
FUNCTION uint row_cell(direct_gradient_parameters s, uint row, uint y, uint x, uint pixel_floats) {
    uint tap = quotient(row, s.depth);
    uint tap_y = quotient(tap, s.kernel_width);
    y = y * s.y.stride + tap_y * s.y.dilation - s.y.before;
    x = x * s.x.stride + (tap - tap_y * s.kernel_width.value) * s.x.dilation - s.x.before;
    uint cell = (y * s.x.source + x) * pixel_floats + row - tap * s.depth.value;
    return y < s.y.source && x < s.x.source ? cell : OUTSIDE;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, source) \
    INPUT(1, float, dy) \
    OUTPUT(2, float, result)
#define SHARED(ARRAY) ARRAY(float, partial, (GRADIENT_PIXELS * ROUND_SUMS))
INPUT_QUADS(0, source)
INPUT_QUADS(1, dy)

KERNEL(direct_gradient_parameters, BUFFERS, SHARED) {
    /* Groups that follow each other read the same part of dy, so a cache serves all but one. */
    uint block = quotient(GROUP, p.row_tiles);
    uint first_row = (GROUP - block * p.row_tiles.value) * GRADIENT_ROWS;
    uint lane = THREAD / GRADIENT_QUADS;
    slot own = find_slot(p, block * GRADIENT_QUADS + THREAD % GRADIENT_QUADS);
    uint number = own.split * GRADIENT_PIXELS + lane;
    uint line = quotient(number, p.x.grid);
    uint stack = quotient(line, p.y.grid);
    uint y = line - stack * p.y.grid.value;
    uint x = number - line * p.x.grid.value;
    uint pixel_floats = quotient(p.columns, p.group_columns) * p.depth.value;
    quad_offsets columns = columns_from(own.first_column, p.columns, WHOLE != 0u);
    quad_offsets channels = source_channels(columns, p.group_columns, p.depth.value);

    bool inside[GRADIENT_ROWS];
    uint cells[GRADIENT_ROWS];
    float4 sums[GRADIENT_ROWS];
    UNROLL
    for (uint r = 0u; r < GRADIENT_ROWS; r++) {
        uint cell = row_cell(p, first_row + r, y, x, pixel_floats);
        inside[r] = cell != OUTSIDE;
        cells[r] = inside[r] ? cell : 0u;
        sums[r] = ALL_FOUR(0.0f);
    }
    for (uint i = stack * IMAGES; i < min((stack + 1u) * IMAGES, p.images); i++) {
        uint pixel = (i * p.y.grid.value + y) * p.x.grid.value + x;
        uint start = i * p.y.source * p.x.source * pixel_floats;
        float4 factor = READ_QUAD(dy, pixel * p.columns, columns, WHOLE != 0u);
        UNROLL
        for (uint r = 0u; r < GRADIENT_ROWS; r++) {
            sums[r] += READ_SOURCE(start + cells[r], channels) * factor;
        }
    }

    /* A thread now adds up one column of one row, over the lanes. */
    slot summed = find_slot(p, block * GRADIENT_QUADS + THREAD % SLOT_COLUMNS / 4u);
    uint column = summed.first_column + THREAD % 4u;
    uint first_stack = quotient(quotient(summed.split * GRADIENT_PIXELS, p.x.grid), p.y.grid);
    bool adds = THREAD < ROUND_SUMS && column < p.columns && first_stack * IMAGES < p.images;
    UNROLL
    for (uint done = 0u; done < GRADIENT_ROWS; done += ROUND_ROWS) {
        UNROLL
        for (uint i = 0u; i < 4u * ROUND_ROWS; i++) {
            uint r = done + i / 4u;
            uint place = i / 4u * SLOT_COLUMNS + THREAD % GRADIENT_QUADS * 4u + i % 4u;
            /* A row outside the image has read the first pixel instead, and is dropped here. */
            partial[lane * ROUND_SUMS + place] = inside[r] ? component(sums[r], i % 4u) : 0.0f;
        }
        BARRIER();
        uint row = first_row + done + THREAD / SLOT_COLUMNS;
        if (adds && row < p.rows) {
            float total = 0.0f;
            UNROLL
            for (uint i = 0u; i < GRADIENT_PIXELS; i++) {
                total += partial[i * ROUND_SUMS + THREAD];
            }
            result[(summed.split * p.rows + row) * p.columns + column] = total;
        }
        BARRIER();
    }
}
