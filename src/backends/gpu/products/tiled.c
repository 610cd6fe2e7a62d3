/* Lowers matrix products, and convolutions as implicit ones, to the tiled kernels. */
#include <math.h>

#include "backends/gpu/products/tiling.h"

_Static_assert(sizeof(product_parameters) <= MAX_PARAMETER_BYTES, "too many push constants");

typedef struct {
    buffer_span a;
    buffer_span b;
    buffer_span c;
    buffer_span bias; /* It has no bytes if there is none. */
    bool ends;
} product_memory;

static uint32_t wide_if(uint32_t trait, int64_t contiguous) {
    return contiguous % 4 == 0 ? trait : 0;
}

static tiled_product dense_product(int64_t batch, matmul_sizes size, bool transpose_a,
                                   bool transpose_b) {
    return (tiled_product){
        .pass = PASS_DENSE,
        .traits = (transpose_a ? TRAIT_TRANSPOSE_A : 0) | (transpose_b ? TRAIT_TRANSPOSE_B : 0) |
                  wide_if(TRAIT_WIDE_A, transpose_a ? size.m : size.k) |
                  wide_if(TRAIT_WIDE_B, transpose_b ? size.k : size.n) |
                  wide_if(TRAIT_WIDE_C, size.n),
        .size = size,
        .parts = batch,
        .phases = 1,
        .count = batch * size.m * size.n,
        .operand_floats = batch * (size.m + size.n) * size.k,
    };
}

/* The positions along an axis that have a patch. The input gradient has a patch of dy for each
 * input pixel, and these are the pixels of one phase. */
static int64_t grid_size(const window_axis *axis, bool backward) {
    return backward ? divide_up(axis->input, axis->stride) : axis->output;
}

static tiled_product convolution_product(const operation *op) {
    const window_attributes *w = &op->attributes.window;
    bool backward = op->kind == OP_CONV_INPUT_GRAD;
    bool of_kernel = op->kind == OP_CONV_KERNEL_GRAD;
    int64_t channels = (backward ? w->filters : w->channels) / w->groups;
    int64_t columns = (backward ? w->channels : w->filters) / w->groups;
    int64_t pixels = w->images * grid_size(&w->y, backward) * grid_size(&w->x, backward);
    int64_t patch = w->y.size * w->x.size * channels;
    matmul_sizes size = {
        .m = of_kernel ? patch : pixels, .n = columns, .k = of_kernel ? pixels : patch};
    if (bt_window_is_pointwise(w)) {
        return dense_product(1, size, of_kernel, backward);
    }
    int64_t phases = backward ? w->y.stride * w->x.stride : 1;
    return (tiled_product){
        .pass = backward ? PASS_INPUT_GRAD : (of_kernel ? PASS_KERNEL_GRAD : PASS_CONV),
        .traits = (of_kernel ? TRAIT_TRANSPOSE_A : 0) | (backward ? TRAIT_TRANSPOSE_B : 0) |
                  wide_if(TRAIT_WIDE_A, channels) |
                  wide_if(TRAIT_WIDE_B, backward ? channels : columns) |
                  wide_if(TRAIT_WIDE_C, columns) | (phases > 1 ? TRAIT_PHASES : 0),
        .size = size,
        .parts = w->groups,
        .phases = phases,
        .count = type_count(&op->outputs[0]),
        .operand_floats = type_count(&op->inputs[0]) + type_count(&op->inputs[1]),
        .channels = channels,
        .window = w,
    };
}

static tiled_product op_product(const operation *op) {
    if (!is_matmul(op)) {
        return convolution_product(op);
    }
    stack_layout stack = bt_stack_layout(op);
    tiled_product product =
        dense_product(stack.count, bt_matmul_sizes(op), op->attributes.matmul.transpose_a,
                      op->attributes.matmul.transpose_b);
    for (int axis = 0; axis < MAX_STACK_AXES; axis++) {
        product.stack[axis] = stack.dims[axis];
        product.traits |=
            stack.dims[axis] > 1 && stack.strides[0][axis] == 0 ? TRAIT_A_LACKS << axis : 0;
        product.traits |=
            stack.dims[axis] > 1 && stack.strides[1][axis] == 0 ? TRAIT_B_LACKS << axis : 0;
    }
    return product;
}

static radix make_radix(int64_t value) {
    divisor by = bt_gpu_divisor(value);
    return (radix){by.value, by.multiplier};
}

static patch_axis describe_axis(const window_axis *axis, bool backward) {
    return (patch_axis){.stride = make_radix(axis->stride),
                        .dilation = (uint)axis->dilation,
                        .before = (uint)axis->before,
                        .source = (uint)(backward ? axis->output : axis->input),
                        .target = (uint)(backward ? axis->input : axis->output)};
}

static product_parameters describe_product(const tiled_product *product, const tiling *plan) {
    product_parameters parameters = {
        .m = (uint)product->size.m,
        .n = (uint)product->size.n,
        .k = (uint)product->size.k,
        .splits = (uint)plan->splits,
        .count = (uint)product->count,
        .tiles_m_multiplier = make_radix(divide_up(product->size.m, plan->tile->m)).multiplier,
        .tiles_n_multiplier = make_radix(divide_up(product->size.n, plan->tile->n)).multiplier,
        .parts = make_radix(product->parts),
    };
    const window_attributes *w = product->window;
    if (w != NULL) {
        bool backward = product->pass == PASS_INPUT_GRAD;
        bool by_position = (plan->traits & TRAIT_SKIPS) != 0;
        parameters.kernel_width = make_radix(w->x.size);
        parameters.channels = make_radix(product->channels);
        parameters.middle_digit = make_radix(grid_size(by_position ? &w->x : &w->y, backward));
        parameters.last_digit = make_radix(by_position ? w->images : grid_size(&w->x, backward));
        parameters.y = describe_axis(&w->y, backward);
        parameters.x = describe_axis(&w->x, backward);
    } else if (product->stack[0] > 0) {
        parameters.middle_digit = make_radix(product->stack[1]);
        parameters.last_digit = make_radix(product->stack[2]);
    }
    return parameters;
}

static void name_tiling(kernel_choice *choice, const tiled_product *product, const tiling *plan) {
    bt_text_append(choice->name, sizeof choice->name, "%s%s%s",
                   plan->tile->kernel == KERNEL_GEMM_SERIAL ? "serial " : "",
                   product->pass == PASS_DENSE ? "" : "implicit ",
                   bt_gpu_tile_name(plan->tile_number).text);
    if (plan->splits > 1) {
        bt_text_append(choice->name, sizeof choice->name, " split-K %d", (int)plan->splits);
    }
}

/* With several splits, the bias and the epilogue are left to the kernel that adds them. */
static berth_status emit_tiling(lowering *self, const tiled_product *product, const tiling *plan,
                                product_memory memory) {
    const tile_shape *tile = plan->tile;
    bool split = plan->splits > 1;
    buffer_span result = split ? bt_gpu_scratch(self, plan->splits * product->count) : memory.c;
    product_parameters parameters = describe_product(product, plan);
    parameters.has_bias = memory.bias.bytes > 0 && !split;
    name_tiling(&self->choice, product, plan);
    launch request = {
        {tile->kernel,
         {(uint)tile->threads, product->pass, plan->traits, (uint)tile->m, (uint)tile->n,
          (uint)tile->k, (uint)tile->thread_m, (uint)tile->thread_n, (uint)tile->stages}},
        PARAMETERS(parameters),
        .groups = plan->groups,
        .bindings = {READS(memory.a), READS(memory.b),
                     parameters.has_bias ? READS(memory.bias) : UNUSED},
        .result = result,
        .ends = memory.ends && !split,
    };
    TRY(bt_gpu_emit(self, &request));
    if (!split) {
        return BERTH_OK;
    }
    return bt_gpu_sum_columns(self, (column_sum){.outer = 1,
                                                 .rows = plan->splits,
                                                 .inner = product->count,
                                                 .scale = 1,
                                                 .x = result,
                                                 .bias = memory.bias,
                                                 .result = memory.c,
                                                 .ends = memory.ends});
}

/* A plain convolution's input gradient is counted without its stride's gaps already. */
static berth_status emit_op(lowering *self, const int *settings) {
    tiled_product product = op_product(self->op);
    tiling plan = bt_gpu_tiling(self->limits, &product, settings);
    product_memory memory = {self->inputs[0], self->inputs[1], self->outputs[0], .ends = true};
    if (self->op->input_count > PRODUCT_BIAS) {
        memory.bias = self->inputs[PRODUCT_BIAS];
    }
    self->choice.saving = fmax(0, 1 - plan.work_share * (double)product.phases);
    return emit_tiling(self, &product, &plan, memory);
}

void bt_gpu_offer_tiled(const lowering *self, candidate_list *list) {
    tiled_product product = op_product(self->op);
    bt_gpu_offer_tilings(self->limits, &product, emit_op, list);
}

static tiled_product rank_batched(const gpu_limits *limits, const batched_product *batch,
                                  candidate_list *list) {
    tiled_product product =
        dense_product(batch->batch, batch->size, batch->transpose_a, batch->transpose_b);
    bt_gpu_offer_tilings(limits, &product, NULL, list);
    return product;
}

double bt_gpu_batched_cost(const gpu_limits *limits, const batched_product *part) {
    candidate_list list = {0};
    rank_batched(limits, part, &list);
    return part->rank < list.count ? list.items[part->rank].cost : INFINITY;
}

berth_status bt_gpu_emit_batched(lowering *self, const batched_product *part) {
    candidate_list list = {0};
    tiled_product product = rank_batched(self->limits, part, &list);
    tiling plan = bt_gpu_tiling(self->limits, &product, list.items[part->rank].settings);
    return emit_tiling(self, &product, &plan, (product_memory){part->a, part->b, part->c});
}
