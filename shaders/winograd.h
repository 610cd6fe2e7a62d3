/* What the host and the kernels for Winograd's method agree on, under the rules of interface.h. */
#ifndef BERTH_SHADERS_WINOGRAD_H
#define BERTH_SHADERS_WINOGRAD_H

#include "products.h"

#define WINOGRAD_TAPS 3

/* Images cut into square tiles, and the run of those that one dispatch transforms. A kernel is one
 * image of one tile, with a channel for each pair of a channel and a filter. */
STRUCT(tile_run) {
    uint height;
    uint width;
    divisor channels;
    divisor tiles_down;
    divisor tiles_across;
    uint first_tile;
    uint items; /* Tiles times channels: the threads at work, and the floats in a plane. */
};

STRUCT(winograd_operands_parameters) {
    tile_run source;
    tile_run factor;
    uint before_y;
    uint before_x;
    uint source_groups; /* The groups after these have the factor. */
};

STRUCT(winograd_result_parameters) {
    tile_run result;
    uint has_bias;
};

#endif
