/* What the ops that read images between their pixels share. */
#ifndef BERTH_CORE_OPS_NN_SAMPLING_H
#define BERTH_CORE_OPS_NN_SAMPLING_H

#include "core/graph/descriptor.h"

extern const char *const bt_interpolation_words[BERTH_INTERPOLATION_BILINEAR + 1];
extern const char *const bt_fill_words[BERTH_FILL_CONSTANT + 1];

/* Whether the graph accepts `x` as images, and these are members of their enums. `subject` is what
 * needs them. */
bool bt_accepts_sampling(berth_graph *graph, const berth_tensor *x, const char *subject,
                         berth_interpolation interpolation, berth_fill_mode fill_mode);

#endif
