/* Transforms both operands of a convolution by Winograd's method into SIDE x SIDE planes, each of
 * which is a matrix of tiles by channels. A thread has one channel of one tile.
 *
 *   pass             source  factor
 *   forward          x       kernel
 *   input gradient   dy      kernel, turned half round. The product transposes its planes.
 *   kernel gradient  x       dy
 */
CONSTANT(1, STEP);
CONSTANT(2, PASS);

#include "winograd.glsl"

#define FACTOR_SIDE (PASS == PASS_KERNEL_GRAD ? TO_UINT(STEP) : TO_UINT(WINOGRAD_TAPS))
#define TURNED(i) (PASS == PASS_INPUT_GRAD ? FACTOR_SIDE - 1u - (i) : (i))

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, source) \
    INPUT(1, float, factor) \
    OUTPUT(2, float, source_planes) \
    OUTPUT(3, float, factor_planes)

KERNEL(winograd_operands_parameters, BUFFERS, NO_SHARED) {
    line rows[MAX_SIDE];
    line part;
    UNROLL
    for (uint i = 0u; i < TO_UINT(MAX_SIDE); i++) {
        part.cells[i] = 0.0f;
    }

    if (ITEM < p.source.items) {
        tile_place place = find_tile(p.source, ITEM);
        place.y -= p.before_y;
        place.x -= p.before_x;
        UNROLL
        for (uint y = 0u; y < SIDE; y++) {
            UNROLL
            for (uint x = 0u; x < SIDE; x++) {
                bool exists = has_cell(p.source, place, y, x);
                float value = source[exists ? cell_index(p.source, place, y, x) : 0u];
                part.cells[x] = exists ? value : 0.0f;
            }
            rows[y] = spread(part);
        }
        UNROLL
        for (uint x = 0u; x < SIDE; x++) {
            UNROLL
            for (uint y = 0u; y < SIDE; y++) {
                part.cells[y] = rows[y].cells[x];
            }
            part = spread(part);
            UNROLL
            for (uint y = 0u; y < SIDE; y++) {
                source_planes[(y * SIDE + x) * p.source.items + ITEM] = part.cells[y];
            }
        }
        return;
    }

    uint item = ITEM - p.source_groups * GROUP_SIZE;
    if (GROUP < p.source_groups || item >= p.factor.items) {
        return;
    }
    tile_place place = find_tile(p.factor, item);
    UNROLL
    for (uint y = 0u; y < FACTOR_SIDE; y++) {
        UNROLL
        for (uint x = 0u; x < FACTOR_SIDE; x++) {
            bool exists = PASS != PASS_KERNEL_GRAD || has_cell(p.factor, place, y, x);
            float value = factor[exists ? cell_index(p.factor, place, TURNED(y), TURNED(x)) : 0u];
            part.cells[x] = exists ? value : 0.0f;
        }
        rows[y] = evaluate(part, FACTOR_SIDE);
    }
    UNROLL
    for (uint x = 0u; x < SIDE; x++) {
        UNROLL
        for (uint y = 0u; y < FACTOR_SIDE; y++) {
            part.cells[y] = rows[y].cells[x];
        }
        part = evaluate(part, FACTOR_SIDE);
        UNROLL
        for (uint y = 0u; y < SIDE; y++) {
            factor_planes[(y * SIDE + x) * p.factor.items + item] =
                part.cells[y] * (1.0f / (denominator(y) * denominator(x)));
        }
    }
}
