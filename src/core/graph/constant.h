/* Values that are known while a graph is built. */
#ifndef BERTH_CORE_GRAPH_CONSTANT_H
#define BERTH_CORE_GRAPH_CONSTANT_H

#include "core/graph/graph.h"

/* A float32 or int32 tensor of fixed values, which is uploaded once. */
berth_tensor *bt_constant(berth_graph *graph, const char *name, berth_dtype dtype,
                          berth_shape shape, const double *values);

/* Sets every element of a float32 variable, on the host. */
berth_status bt_variable_fill(berth_variable *variable, double value);

#endif
