/* The geometry that convolutions and pools share. */
#ifndef BERTH_CORE_OPS_NN_WINDOW_H
#define BERTH_CORE_OPS_NN_WINDOW_H

#include "core/graph/descriptor.h"

/* Far above real use, and low enough that no product of two of them overflows. */
enum { MAX_WINDOW_STEP = 1 << 15 };

extern const attribute bt_window_schema[];

/* Completes a window whose two sizes are set, with one group and a filter for each channel. If it
 * does not fit the images, that is the graph's mistake and the result is false. */
bool bt_window_resolve(berth_graph *graph, window_attributes *window, const berth_shape *images,
                       const berth_window_options *options, bool pooling);

berth_shape bt_window_output_shape(const window_attributes *window);

/* The taps of all the outputs. */
double bt_window_taps(const operation *op);

#endif
