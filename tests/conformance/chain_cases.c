/* Seeded tangles of light ops, which a GPU packs into few dispatches. They mix work by rows, by
 * columns and by wholes on the same tensors, so a wrong order or a missing barrier shows. */
#include "conformance/notation.h"
#include "support/support.h"

enum { LINKS = 7, LINK_KINDS = 6 };

static berth_tensor *normalized(berth_graph *graph, berth_tensor *x, berth_tensor *vector) {
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(graph, x, &mean, &variance);
    return berth_op_batch_norm(graph, x, mean, variance, vector, vector, 1);
}

/* Something of the shape of `x`, in which each element depends on others. */
static berth_tensor *mixed(berth_graph *graph, uint32_t kind, berth_tensor *x,
                           berth_tensor *vector) {
    berth_shape shape = x->type.shape;
    switch (kind) {
    case 0:
        return berth_op_mean(graph, x, 0, 0);
    case 1:
        return berth_op_reshape(graph, berth_op_mean(graph, x, 1, 1),
                                BERTH_SHAPE(shape.dims[0], 1));
    case 2:
        return berth_op_mean(graph, x, 0, 1);
    case 3:
        return berth_op_softmax(graph, x);
    case 4:
        x = berth_op_reshape(graph, x, BERTH_SHAPE(shape.dims[1], shape.dims[0]));
        return berth_op_reshape(graph, berth_op_softmax(graph, x), shape);
    default:
        return normalized(graph, x, vector);
    }
}

static void tangle(const test_case *self, berth_graph *graph, berth_tensor **in,
                   berth_tensor **out) {
    uint64_t state = (uint64_t)berth_shape_count(self->inputs[0].shape);
    berth_tensor *made[LINKS + 1] = {berth_op_multiply(graph, in[0], in[1])};
    uint32_t first_kind = random_bits(&state);
    for (uint32_t link = 0; link < LINKS; link++) {
        berth_tensor *earlier = made[random_bits(&state) % (link + 1)];
        berth_tensor *other =
            mixed(graph, (first_kind % LINK_KINDS + link) % LINK_KINDS, earlier, in[1]);
        made[link + 1] = berth_op_tanh(graph, berth_op_add(graph, made[link], other));
    }
    out[0] = made[LINKS];
}

static const test_case cases[] = {
    {"a tangle in one group", tangle, {FLOATS(9, 7), POSITIVE(7)}},
    {"a tangle of short columns", tangle, {FLOATS(31, 75), POSITIVE(75)}},
    {"a tangle of long columns", tangle, {FLOATS(1500, 13), POSITIVE(13)}},
    {"a tangle of long rows", tangle, {FLOATS(6, 2100), POSITIVE(2100)}},
};

const case_table chain_cases = {cases, COUNT_OF(cases)};
