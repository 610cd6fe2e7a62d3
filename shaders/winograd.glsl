/* The transforms of Winograd's minimal filtering (Lavin and Gray, 2015) along one axis of a tile.
 * It needs the constant STEP, which is 2 or 4: the outputs along a tile's side.
 *
 * A short convolution is a product of polynomials, so it can be had from their values at SIDE
 * points. Those are 0, +-1 and infinity, or as on the CPU 0, +-5/8, +-3/2 and infinity.
 */
#include "winograd.h"

#define SIDE (STEP + 2u)
#define MAX_SIDE 6

#define NEAR_POINT (STEP == 2u ? 1.0f : 0.625f)
#define FAR_POINT 1.5f
#define NEAR_SQUARED (NEAR_POINT * NEAR_POINT)
#define FAR_SQUARED (FAR_POINT * FAR_POINT)

/* A row or a column of a tile. The two languages pass a struct alike, but not an array. */
STRUCT(line) {
    float cells[MAX_SIDE];
};

/* The values at the points of the polynomial with `count` coefficients, from 2 to 4. */
FUNCTION line evaluate(line terms, uint count) {
    line values = terms;
    UNROLL
    for (uint pair = 0u; pair < STEP / 2u; pair++) {
        float point = pair == 0u ? NEAR_POINT : FAR_POINT;
        float even = count > 2u ? terms.cells[0] + point * point * terms.cells[2] : terms.cells[0];
        float odd = count > 3u ? terms.cells[1] + point * point * terms.cells[3] : terms.cells[1];
        values.cells[1u + 2u * pair] = even + point * odd;
        values.cells[2u + 2u * pair] = even - point * odd;
    }
    values.cells[SIDE - 1u] = terms.cells[count - 1u];
    return values;
}

/* The transpose of that. */
FUNCTION line combine(line values, uint count) {
    line results = values;
    float near_power = 1.0f;
    float far_power = 1.0f;
    UNROLL
    for (uint i = 0u; i < count; i++) {
        float mirror = i % 2u == 0u ? 1.0f : -1.0f;
        results.cells[i] = near_power * (values.cells[1] + mirror * values.cells[2]);
        if (STEP == 4u) {
            results.cells[i] += far_power * (values.cells[3] + mirror * values.cells[4]);
        }
        near_power *= NEAR_POINT;
        far_power *= FAR_POINT;
    }
    results.cells[0] += values.cells[0];
    results.cells[count - 1u] += values.cells[SIDE - 1u];
    return results;
}

/* The transpose of Lagrange's interpolation, without its denominators. */
FUNCTION line spread(line from) {
    line values = from;
    UNROLL
    for (uint end = 0u; end < 2u; end++) {
        values.cells[end * (SIDE - 1u)] =
            STEP == 2u ? from.cells[2u + end] - from.cells[end]
                       : from.cells[4u + end] + NEAR_SQUARED * FAR_SQUARED * from.cells[end] -
                             (NEAR_SQUARED + FAR_SQUARED) * from.cells[2u + end];
    }
    UNROLL
    for (uint pair = 0u; pair < STEP / 2u; pair++) {
        float point = pair == 0u ? NEAR_POINT : FAR_POINT;
        float other = pair == 0u ? FAR_SQUARED : NEAR_SQUARED;
        float even = STEP == 2u ? from.cells[2] : from.cells[4] - other * from.cells[2];
        float odd = STEP == 2u ? from.cells[1] : from.cells[3] - other * from.cells[1];
        values.cells[1u + 2u * pair] = even + point * odd;
        values.cells[2u + 2u * pair] = even - point * odd;
    }
    return values;
}

/* Those denominators. */
FUNCTION float denominator(uint point) {
    if (point == SIDE - 1u) {
        return 1.0f;
    }
    if (STEP == 2u) {
        return point == 0u ? -1.0f : 2.0f;
    }
    if (point == 0u) {
        return NEAR_SQUARED * FAR_SQUARED;
    }
    return 2.0f * (point <= 2u ? NEAR_SQUARED : -FAR_SQUARED) * (NEAR_SQUARED - FAR_SQUARED);
}

/* The corner of a thread's tile, and its channel. */
STRUCT(tile_place) {
    uint picture;
    uint y;
    uint x;
    uint channel;
};

FUNCTION tile_place find_tile(tile_run run, uint item) {
    uint tile = quotient(item, run.channels);
    uint band = quotient(run.first_tile + tile, run.tiles_across);
    tile_place place;
    place.picture = quotient(band, run.tiles_down);
    place.y = (band - place.picture * run.tiles_down.value) * STEP;
    place.x = (run.first_tile + tile - band * run.tiles_across.value) * STEP;
    place.channel = item - tile * run.channels.value;
    return place;
}

/* A coordinate before the image wraps round to a large number, so it is outside too. */
FUNCTION bool has_cell(tile_run run, tile_place place, uint y, uint x) {
    return place.y + y < run.height && place.x + x < run.width;
}

FUNCTION uint cell_index(tile_run run, tile_place place, uint y, uint x) {
    uint corner = (place.picture * run.height + place.y) * run.width + place.x;
    return corner * run.channels.value + place.channel + (y * run.width + x) * run.channels.value;
}
