/* Finds a thread's pixel and the taps that lie inside the source image there. It needs the
 * constant PASS. */
#include "direct.h"

/* The taps inside the image are evenly spaced, and so are the places that they read. */
STRUCT(tap_walk) {
    uint tap;
    uint place;
    uint tap_step;
    uint place_step;
};

FUNCTION bool stride_divides(sliding_axis axis, uint distance) {
    return quotient(distance, axis.stride) * axis.stride.value == distance;
}

/* A place before the image wraps round to a large number, so it is outside as well. */
FUNCTION uint place_of_tap(sliding_axis axis, uint pixel, uint tap) {
    if (PASS == PASS_CONV) {
        return pixel * axis.stride.value + tap * axis.dilation - axis.before;
    }
    uint spread = pixel + axis.before - tap * axis.dilation;
    bool exists = TO_INT(spread) >= 0 && stride_divides(axis, spread);
    return exists ? quotient(spread, axis.stride) : axis.source;
}

FUNCTION tap_walk first_tap(sliding_axis axis, uint pixel) {
    tap_walk walk;
    walk.tap = 0u;
    walk.place = place_of_tap(axis, pixel, 0u);
    while (walk.place >= axis.source && walk.tap < axis.size) {
        walk.tap++;
        walk.place = place_of_tap(axis, pixel, walk.tap);
    }
    walk.tap_step = 1u;
    walk.place_step = axis.dilation;
    if (PASS == PASS_INPUT_GRAD) {
        while (!stride_divides(axis, walk.tap_step * axis.dilation) && walk.tap_step < axis.size) {
            walk.tap_step++;
        }
        walk.place_step = 0u - quotient(walk.tap_step * axis.dilation, axis.stride);
    }
    return walk;
}

FUNCTION tap_walk next_tap(tap_walk walk) {
    walk.tap += walk.tap_step;
    walk.place += walk.place_step;
    return walk;
}

#define FOR_TAPS(walk, first, axis) \
    for (tap_walk walk = first; walk.tap < (axis).size && walk.place < (axis).source; \
         walk = next_tap(walk))

/* A pixel of the grid in THREAD_IMAGES images. */
STRUCT(pixel_stack) {
    uint first_image;
    uint y;
    uint x;
};

FUNCTION pixel_stack find_stack(direct_parameters s, uint number) {
    uint line = quotient(number, s.x.grid);
    uint stack = quotient(line, s.y.grid);
    pixel_stack pixels;
    pixels.first_image = stack * THREAD_IMAGES;
    pixels.y = line - stack * s.y.grid.value;
    pixels.x = number - line * s.x.grid.value;
    return pixels;
}

/* The first pixel of one of its source images. The last image stands in for any that is missing. */
FUNCTION uint source_pixel(direct_parameters s, pixel_stack pixels, uint i) {
    return min(pixels.first_image + i, s.images - 1u) * s.y.source * s.x.source;
}

FUNCTION uint result_index(direct_parameters s, pixel_stack pixels, uint i, uint column) {
    uint line = (pixels.first_image + i) * s.y.grid.value + pixels.y;
    return (line * s.x.grid.value + pixels.x) * s.columns + column;
}
