/* Spells an op in simpler ones, for a backend that has no kernel for it. The parts run one after
 * another, and what passes between them is in the op's scratch memory. */
#ifndef BERTH_CORE_GRAPH_EXPANSION_H
#define BERTH_CORE_GRAPH_EXPANSION_H

#include "core/device/backend.h"

/* Where an operand of a part is: in one of the whole op's, or in its scratch memory. */
typedef struct {
    bool is_scratch;
    int64_t at; /* The number of that operand, or the offset in scratch memory. */
} operand_place;

typedef struct {
    operation op;
    operand_place places[MAX_OPERANDS];
} expansion_part;

/* All zeros is that of an op that stands for itself. */
typedef struct {
    LIST(expansion_part) parts;
    int64_t scratch_bytes; /* What the parts share, which comes before any of their own. */
} expansion;

bool bt_can_expand(const operation *op);

/* Fills in a zeroed expansion, whose parts need freeing whether or not this succeeds. */
berth_status bt_expand(const operation *op, expansion *result, bt_error *error);

/* One of the parts, in the memory of the whole. It points into the expansion. */
bound_operation bt_bind_part(const expansion *self, size_t index, const bound_operation *whole);

#endif
