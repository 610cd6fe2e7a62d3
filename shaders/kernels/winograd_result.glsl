/* Turns the planes of products of Winograd's method into a convolution's result. A thread has one
 * channel of one tile. */
CONSTANT(1, STEP);
CONSTANT(2, RESULT_SIDE); /* STEP, or for a kernel's gradient the kernel's size. */

#include "winograd.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, planes) \
    INPUT(1, float, spare) \
    INPUT(2, float, bias) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)

RESOURCES(winograd_result_parameters, BUFFERS, NO_SHARED)

#include "epilogue.glsl"

MAIN(winograd_result_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.result.items) {
        return;
    }
    line columns[MAX_SIDE];
    line part;
    UNROLL
    for (uint x = 0u; x < SIDE; x++) {
        UNROLL
        for (uint y = 0u; y < TO_UINT(MAX_SIDE); y++) {
            part.cells[y] = y < SIDE ? planes[(y * SIDE + x) * p.result.items + ITEM] : 0.0f;
        }
        columns[x] = combine(part, RESULT_SIDE);
    }

    tile_place place = find_tile(p.result, ITEM);
    float offset = p.has_bias != 0u ? bias[place.channel] : 0.0f;
    UNROLL
    for (uint y = 0u; y < RESULT_SIDE; y++) {
        UNROLL
        for (uint x = 0u; x < SIDE; x++) {
            part.cells[x] = columns[x].cells[y];
        }
        part = combine(part, RESULT_SIDE);
        UNROLL
        for (uint x = 0u; x < RESULT_SIDE; x++) {
            uint index = cell_index(p.result, place, y, x);
            if (has_cell(p.result, place, y, x)) {
                write_result(index, part.cells[x] + offset AND_BUFFERS);
            }
        }
    }
}
