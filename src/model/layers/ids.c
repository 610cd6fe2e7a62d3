/* Picks an Embedding's rows. Layers move numbers about as float32, which rounds ids from 2^24 on,
 * so moved ids are traced back through the graph to the integers that the batch gave. */
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"

/* The nodes between a batch's integers and an Embedding. */
typedef struct {
    bool *on_the_way;   /* By the index of a tensor. */
    size_t node_count;  /* Those of the graph when it was traced. */
    size_t sources;     /* The arrays of integers that it reached, */
    berth_tensor *ints; /* and one of them. */
    bool rearranged;
    bool unchecked; /* Whether it also reached numbers that no one has checked, */
    bool computed;  /* and whether a layer worked those out. */
} id_trail;

static bool is_source(const graph_node *node) {
    return node->op.kind == OP_CAST && node_reads_batch(node) &&
           node->op.inputs[0].dtype == BERTH_INT32 && node->op.attributes.convert.scale == 1;
}

/* Such a cast is a nested model's, which leaves whole numbers as they are. */
static bool keeps_order(const graph_node *node) {
    return node->op.kind == OP_RESHAPE || (node->op.kind == OP_CAST && !node_reads_batch(node));
}

static bool rearranges(const graph_node *node) {
    if (node->op.kind == OP_RESAMPLE) {
        const resample_attributes *map = &node->op.attributes.resample;
        return map->kind == RESAMPLE_ENLARGE && map->interpolation == BERTH_INTERPOLATION_NEAREST;
    }
    return node->op.kind == OP_COPY || node->op.kind == OP_CONCATENATE;
}

static void step_back(id_trail *self, const graph_node *node) {
    if (is_source(node)) {
        self->sources++;
        self->ints = node->inputs[0];
    } else if (keeps_order(node) || rearranges(node)) {
        self->rearranged |= rearranges(node);
        for (int i = 0; i < node->op.input_count; i++) {
            self->on_the_way[node->inputs[i]->index] = true;
            self->unchecked |= node->inputs[i]->producer == NULL;
        }
    } else {
        self->unchecked = self->computed = true;
    }
}

static bool is_on_the_way(const id_trail *self, const graph_node *node) {
    return node_output(node) != NULL && self->on_the_way[node_output(node)->index];
}

static id_trail trace_back(berth_graph *graph, const berth_tensor *x) {
    id_trail self = {bt_graph_alloc(graph, graph->tensors.count, sizeof(bool)), graph->nodes.count,
                     .unchecked = x->producer == NULL};
    if (self.on_the_way != NULL) {
        self.on_the_way[x->index] = true;
    }
    for (size_t n = self.node_count; self.on_the_way != NULL && n-- > 0;) {
        if (is_on_the_way(&self, graph->nodes.items[n])) {
            step_back(&self, graph->nodes.items[n]);
        }
    }
    return self;
}

static berth_tensor *pick(berth_graph *graph, berth_tensor *table, berth_tensor *ids) {
    if (ids == NULL) {
        return NULL;
    }
    ids = ids->type.dtype == BERTH_INT32 ? ids : berth_op_cast(graph, ids, BERTH_INT32, 1);
    ids = berth_op_reshape(graph, ids, BERTH_SHAPE(berth_shape_count(berth_tensor_shape(ids))));
    return berth_op_gather(graph, table, ids, BERTH_FLOAT32, 1);
}

/* The numbers from `first` on, in a shape. */
static berth_tensor *count_from(berth_graph *graph, int64_t first, berth_shape shape) {
    int64_t count = berth_shape_count(shape);
    if (first + count > EXACT_FLOAT_LIMIT) {
        bt_graph_refuse(graph, "a batch moves more than 2^24 ids about; use a smaller batch");
    }
    double *numbers = bt_graph_alloc(graph, (size_t)count, sizeof *numbers);
    for (int64_t i = 0; numbers != NULL && i < count; i++) {
        numbers[i] = (double)(first + i);
    }
    return bt_constant(graph, "places", BERTH_FLOAT32, shape, numbers);
}

static berth_tensor *repeat_on(berth_graph *graph, const graph_node *node,
                               berth_tensor *const *places) {
    berth_tensor *inputs[MAX_INPUTS] = {NULL};
    for (int i = 0; i < node->op.input_count; i++) {
        inputs[i] = places[node->inputs[i]->index];
    }
    return node->op.kind == OP_CAST
               ? inputs[0]
               : node_output(bt_graph_add_node(graph, node->op.kind, &node->op.attributes, inputs,
                                               node->op.input_count));
}

/* Picks the rows of the integers as they came. The ops that moved those then move their places,
 * which are small, and the rows follow. Place 0 is that of padding, and holds the row of id 0. */
static berth_tensor *pick_then_move(berth_graph *graph, berth_tensor *table, const berth_tensor *x,
                                    const id_trail *trail) {
    berth_tensor **places = tensor_list(graph, graph->tensors.count);
    berth_tensor **rows = tensor_list(graph, 1 + trail->sources);
    if (places == NULL || rows == NULL) {
        return NULL;
    }
    rows[0] = pick(graph, table, berth_op_fill(graph, BERTH_SHAPE(1), 0));
    size_t parts = 1;
    int64_t next_place = 1;
    for (size_t n = 0; n < trail->node_count && bt_graph_usable(graph); n++) {
        const graph_node *node = graph->nodes.items[n];
        const berth_tensor *output = node_output(node);
        if (is_on_the_way(trail, node) && is_source(node)) {
            rows[parts++] = pick(graph, table, node->inputs[0]);
            places[output->index] = count_from(graph, next_place, output->type.shape);
            next_place += type_count(&output->type);
        } else if (is_on_the_way(trail, node)) {
            places[output->index] = repeat_on(graph, node, places);
        }
    }
    return pick(graph, berth_op_concatenate(graph, rows, parts, 0), places[x->index]);
}

/* A step cannot stop for an id that is out of range, so its row of zeros is divided by zero. */
static berth_tensor *pick_or_nan(berth_graph *graph, berth_tensor *table, berth_tensor *x) {
    berth_dtype dtype = x->type.dtype;
    berth_tensor *ids = berth_op_reshape(graph, x, BERTH_SHAPE(type_count(&x->type), 1));
    berth_tensor *before = berth_op_constant(graph, dtype, BERTH_SCALAR, -1);
    berth_tensor *after =
        berth_op_constant(graph, dtype, BERTH_SCALAR, (double)table->type.shape.dims[0]);
    berth_tensor *in_range = berth_op_multiply(graph, berth_op_greater(graph, ids, before),
                                               berth_op_greater(graph, after, ids));
    if (dtype != BERTH_FLOAT32) {
        in_range = berth_op_cast(graph, in_range, BERTH_FLOAT32, 1);
    }
    return berth_op_divide(graph, pick(graph, table, x), in_range);
}

berth_tensor *bt_pick_rows(berth_graph *graph, berth_tensor *table, const layer_value *ids) {
    if (!bt_graph_accepts(graph, table)) {
        return NULL;
    }
    if (ids->is_computed && ids->integers != NULL) {
        return pick_or_nan(graph, table, ids->integers);
    }
    berth_tensor *x = ids->floats;
    const graph_node *last = x->storage->producer;
    if (!ids->is_computed && last != NULL && is_source(last)) {
        return pick(graph, table, last->inputs[0]);
    }
    id_trail trail =
        ids->is_computed ? (id_trail){.unchecked = true, .computed = true} : trace_back(graph, x);
    bool floats_suffice = table->type.shape.dims[0] <= EXACT_FLOAT_LIMIT;
    if (trail.computed && !floats_suffice) {
        bt_graph_refuse(graph, "its ids are computed in float32, which rounds those from 2^24 on; "
                               "work them out beforehand, and give them as int32");
    }
    if (!bt_graph_usable(graph)) {
        return NULL;
    }
    if (trail.unchecked) {
        return pick_or_nan(graph, table, x);
    }
    if (!trail.rearranged) {
        return pick(graph, table, trail.ints);
    }
    return floats_suffice ? pick(graph, table, x) : pick_then_move(graph, table, x, &trail);
}
