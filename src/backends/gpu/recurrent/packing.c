/* The copies that come before a recurrence's first turn. */
#include "backends/gpu/recurrent/plan.h"

/* `count` blocks from `first` on, of each of which `filled` units exist. */
typedef struct {
    int64_t first;
    int64_t count;
    int64_t filled;
} block_run;

/* The whole blocks of an axis, or the last one if that is partly filled. Either may be none. */
static block_run cut_axis(int64_t units, int64_t block, bool is_rest) {
    return is_rest ? (block_run){units / block, units % block != 0, units % block}
                   : (block_run){0, units / block, block};
}

/* The forward pass sums over the kernel's rows, and the gradient over each gate's columns. */
static copy_layout weights_box(const recurrence_plan *self, block_run tiles, block_run quads) {
    int64_t units = self->size.units;
    int64_t row = self->size.gates * units;
    int64_t unit_stride = self->is_gradient ? row : 1;
    int64_t term_stride = self->is_gradient ? 1 : row;
    int64_t tile_stride = self->width * unit_stride;
    int64_t quad_stride = QUAD_FLOATS * term_stride;
    int64_t line = self->width * QUAD_FLOATS;
    return (copy_layout){
        BERTH_SHAPE(tiles.count, self->size.gates, quads.count, tiles.filled, quads.filled),
        {tiles.first * tile_stride + quads.first * quad_stride,
         {tile_stride, units, quad_stride, unit_stride, term_stride}},
        {tiles.first * tile_floats(self) + quads.first * line,
         {tile_floats(self), self->quads * line, line, QUAD_FLOATS, 1}}};
}

/* The columns past the last unit are never read, but the terms past it are. */
static berth_status pack_weights(const recurrence_plan *self) {
    lowering *owner = self->owner;
    int64_t units = self->size.units;
    TRY(units % QUAD_FLOATS != 0 ? bt_gpu_clear(owner, self->weights) : BERTH_OK);
    for (int corner = 0; corner < 4; corner++) {
        block_run tiles = cut_axis(units, self->width, corner / 2 != 0);
        block_run quads = cut_axis(units, QUAD_FLOATS, corner % 2 != 0);
        if (tiles.count > 0 && quads.count > 0) {
            TRY(bt_gpu_copy_box(owner, weights_box(self, tiles, quads),
                                owner->inputs[RECURRENT_KERNEL], self->weights));
        }
    }
    return BERTH_OK;
}

static berth_status copy_input(lowering *owner, int input, buffer_span to, int64_t start) {
    if (!has_input(owner->op, input)) {
        return BERTH_OK;
    }
    copy_layout layout = {
        BERTH_SHAPE(type_count(&owner->op->inputs[input])), {0, {1}}, {start, {1}}};
    return bt_gpu_copy_box(owner, layout, owner->inputs[input], to);
}

/* The kernels update the state in its output. */
berth_status bt_gpu_pack_recurrence(const recurrence_plan *self) {
    lowering *owner = self->owner;
    TRY(pack_weights(self));
    TRY(copy_input(owner, self->size.bias, self->workspace, 0));
    TRY(copy_input(owner, self->size.dropout, self->workspace, self->layout.bias_end));
    return copy_input(owner, self->size.state, owner->outputs[RECURRENT_STATE], 0);
}
