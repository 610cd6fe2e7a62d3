/** @file
 * Nodes: the ops of a step, as a backend sees them. docs/backends.md lists the ops and their
 * attributes.
 *
 * Later versions may add ops, and words that an attribute can hold, so decline what you do not
 * know. An op never gains an operand or an attribute, and never changes its meaning.
 *
 * Asking for an operand or attribute that a node lacks gives zero, and makes the backend's current
 * call fail with a message that names it.
 */
#ifndef BERTH_NODE_H
#define BERTH_NODE_H

#include "berth/tensor.h"

BERTH_BEGIN_DECLARATIONS

/** One op, with the types of its operands. It is valid during the call to which it is passed. */
typedef struct berth_node berth_node;

/** The op's name, such as "matmul". This string, and each other that a node gives, is static. */
BERTH_API const char *berth_node_op(const berth_node *node);

/** The number of inputs. Those that are optional come last. */
BERTH_API size_t berth_node_input_count(const berth_node *node);

/** The number of outputs, which is 0 for an op that only changes its inputs. */
BERTH_API size_t berth_node_output_count(const berth_node *node);

/** An input's element type and shape. Its `data` is NULL. */
BERTH_API berth_array berth_node_input(const berth_node *node, size_t input);

/** The same for an output. */
BERTH_API berth_array berth_node_output(const berth_node *node, size_t output);

/** Whether the op changes that input in place. */
BERTH_API bool berth_node_updates(const berth_node *node, size_t input);

/** The names of the op's attributes, in turn. It is NULL after the last. */
BERTH_API const char *berth_node_attribute(const berth_node *node, size_t index);

/** An attribute that is a whole number, or a flag as 0 or 1. A seed has all its 64 bits. */
BERTH_API int64_t berth_node_integer(const berth_node *node, const char *name);

/** An attribute that is a real number. */
BERTH_API double berth_node_number(const berth_node *node, const char *name);

/** An attribute that is one of a few words, such as the "relu" of a "unary" op's "function". */
BERTH_API const char *berth_node_word(const berth_node *node, const char *name);

/** An attribute that has a whole number for each axis. They need not be positive. */
BERTH_API berth_shape berth_node_axes(const berth_node *node, const char *name);

/** One of the ops in a "fused" one, in their order; or NULL after the last. Each takes the result
 * of the one before, and the last gives the whole's. If the whole is declined, they are offered
 * singly.
 */
BERTH_API const berth_node *berth_node_part(const berth_node *node, size_t part);

/** Which input of a "fused" op an input of one of its parts is; or -1 for the result of the part
 * before. */
BERTH_API int64_t berth_node_part_input(const berth_node *node, size_t part, size_t input);

BERTH_END_DECLARATIONS

#endif
