/** @file
 * Graphs: describing a computation, differentiating it and pinning parts of it to devices.
 *
 * A graph computes nothing until it is compiled into a program (berth/program.h). It remembers
 * its first mistake: from then on every builder returns NULL, and compiling reports the mistake.
 */
#ifndef BERTH_GRAPH_H
#define BERTH_GRAPH_H

#include "berth/tensor.h"

BERTH_BEGIN_DECLARATIONS

/** A list of ops, which run in the order in which they were added. */
typedef struct berth_graph berth_graph;

/** A value in a graph. The graph owns it. */
typedef struct berth_tensor berth_tensor;

/** Makes an empty graph. The ledger files its ops under `name`. */
BERTH_API berth_status berth_graph_create(berth_context *context, const char *name,
                                          berth_graph **graph);

/** Gives up the graph. It and its tensors stay valid while a program compiled from it lives. */
BERTH_API void berth_graph_destroy(berth_graph *graph);

/** BERTH_OK, or the graph's first mistake, which also becomes the context's error message. */
BERTH_API berth_status berth_graph_status(berth_graph *graph);

/** Files the ops added from now on under `layer`, or under none if it is NULL. A layer names its
 * ops in errors and in the ledger. Their gradients and its variables' updates join it. */
BERTH_API berth_status berth_graph_set_layer(berth_graph *graph, const char *layer);

/** Runs every op of `layer` on a device, wherever the rest runs. Berth inserts the transfers.
 * Both names are checked when the graph is compiled. */
BERTH_API berth_status berth_graph_pin(berth_graph *graph, const char *layer,
                                       const char *device_name);

/** A tensor that berth_program_write() supplies. */
BERTH_API berth_tensor *berth_graph_input(berth_graph *graph, const char *name, berth_dtype dtype,
                                          berth_shape shape);

/** Says that the first axis of `x` counts the samples of a batch. A program on several devices,
 * such as "vulkan:0+cpu", then gives each its share of the work that follows from `x`, with the
 * results that one device would give. Mark float32 or int32 tensors: bytes are not shared out. */
BERTH_API berth_status berth_graph_mark_batch(berth_graph *graph, berth_tensor *x);

/** The tensor that stands for `variable`. An op sees the updates that were added before it. */
BERTH_API berth_tensor *berth_graph_variable(berth_graph *graph, berth_variable *variable);

/** Adds the ops that compute the gradient of `loss`, a single float, with respect to each of
 * `tensors`, and nothing that these do not need. Fills `gradients` with `count` tensors; one that
 * the loss does not depend on gets zeros. Call it before adding updates of the variables.
 * The gradients of elementwise ops, sums, products and convolutions have gradients in turn. */
BERTH_API berth_status berth_graph_gradients(berth_graph *graph, berth_tensor *loss,
                                             berth_tensor *const *tensors, size_t count,
                                             berth_tensor **gradients);

/** The tensor's name, which the graph owns. */
BERTH_API const char *berth_tensor_name(const berth_tensor *tensor);

/** The tensor's element type. */
BERTH_API berth_dtype berth_tensor_dtype(const berth_tensor *tensor);

/** The tensor's shape. */
BERTH_API berth_shape berth_tensor_shape(const berth_tensor *tensor);

BERTH_END_DECLARATIONS

#endif
