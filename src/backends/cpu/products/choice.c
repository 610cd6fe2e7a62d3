/* Picks the kernel for a product or a convolution, by the class of its shape. oneDNN has whatever
 * falls in no class. bench/kernels/ times each class against it. */
#include <math.h>

#include "backends/cpu/products/onednn.h"
#include "backends/cpu/products/products.h"
#include "built_parts.h"

#if BERTH_WITH_ONEDNN
#define LIBRARY_MATMUL (&bt_onednn_matmul)
#define LIBRARY_CONVOLUTION (&bt_onednn_convolution)
#else
#define LIBRARY_MATMUL NULL
#define LIBRARY_CONVOLUTION NULL
#endif

/* A kernel of Berth's own must be expected to gain this much. */
static const double least_gain = 1.2;

/* Rows of this many floats, or a multiple, fall in the same few cache sets. Where a thread's block
 * has a side below the second size, sgemm reads them in place, and so at half its speed. */
enum { ALIASED_ROW = 512, UNPACKED_SIDE = 400 };

/* A gradient of weights over at most so many samples costs little more than its update, which is
 * done from the cache only by Berth's own kernel. A narrow one is in the cache anyway. */
enum { SHORT_SUM = 128, WIDE_ROW = 64 };

/* In a stack of products whose sums are this short, a call of sgemm for each takes a third
 * longer than Berth's kernel, or more. */
enum { SHORT_STACKED_SUM = 32 };

/* A long side by two narrow ones, as in a Dense layer over all the steps of a batch. sgemm packs
 * the long operands, though each element then serves few terms. */
enum { NARROW_SIDE = 128, LONG_SIDE = 1024 };

/* With fewer channels, a tap's sums are too short to repay loading and storing them: on a
 * small map, and on a large one. */
enum { SOME_CHANNELS = 32, MANY_CHANNELS = 64 };

/* A group's channels and filters. Beyond the first, a matrix product for each is faster. */
enum { WIDE_GROUP = 16, NARROW_GROUP = 4 };

/* A map is small if the batch has at most this many pixels, since the kernel's traffic then counts
 * as much as the arithmetic. */
enum { FEW_PIXELS = 1024 };

/* For a window that is wider, or dilated, oneDNN copies every patch out. */
enum { WIDEST_WINDOW = 7 };

/* How much larger than the images their padded copy may be. */
enum { MAX_PADDING_GROWTH = 4 };

/* sgemm allocates in each call, and the heap of Windows maps so large a block anew every time. */
#ifdef _WIN32
static const bool sgemm_faults = true;
#else
static const bool sgemm_faults = false;
#endif

static const cpu_kernel *choose_matmul(const processor *cpu, const operation *op) {
    const cpu_kernel *library = LIBRARY_MATMUL;
    product whole = bt_matmul_product(&(cpu_task){op}, 0);
    double side = fmin((double)whole.size.m,
                       sqrt((double)whole.size.m * (double)whole.size.n / cpu->threads));
    bool is_aliased =
        is_contiguous(&whole.b.columns) && whole.size.n % ALIASED_ROW == 0 && side < UNPACKED_SIDE;
    bool is_short_gradient =
        !is_contiguous(&whole.a.columns) && whole.size.k <= SHORT_SUM && whole.size.n >= WIDE_ROW;
    bool is_short_stack = op->kind == OP_BATCHED_MATMUL && whole.size.k <= SHORT_STACKED_SUM &&
                          whole.size.m >= STRIP_ROWS;
    bool is_narrow = whole.size.n % cpu->vectors->panel == 0 && whole.size.n <= NARROW_SIDE &&
                     min_of(whole.size.m, whole.size.k) <= NARROW_SIDE &&
                     max_of(whole.size.m, whole.size.k) >= LONG_SIDE && whole.size.m >= STRIP_ROWS;
    bool is_own =
        cpu->switches->kernels.method == CPU_METHOD_BEST
            ? sgemm_faults || is_aliased || is_short_gradient || is_short_stack || is_narrow
            : cpu->switches->kernels.method != CPU_METHOD_LIBRARY;
    return is_own || library == NULL ? &bt_tiled_matmul : library;
}

static bool patches_fit(const operation *op) {
    return op->kind != OP_CONV_INPUT_GRAD &&
           bt_padded_elements(&op->attributes.window) / MAX_PADDING_GROWTH <=
               type_count(&op->inputs[0]);
}

/* A test or a benchmark may ask for a method, which is then used wherever it can be. */
static const cpu_kernel *asked_for(const processor *cpu, const operation *op) {
    if (cpu->switches->kernels.method == CPU_METHOD_WINOGRAD &&
        bt_winograd_fits(cpu, &op->attributes.window)) {
        return &bt_winograd_convolution;
    }
    return cpu->switches->kernels.method == CPU_METHOD_PATCHES && patches_fit(op)
               ? &bt_patch_convolution
               : &bt_tap_convolution;
}

static const cpu_kernel *choose_for_groups(const processor *cpu, const operation *op) {
    const window_attributes *w = &op->attributes.window;
    cpu_method method = cpu->switches->kernels.method;
    if (method > CPU_METHOD_LIBRARY) {
        return method == CPU_METHOD_TAPS ? &bt_tap_convolution : &bt_group_convolution;
    }
    int64_t narrowest = min_of(w->channels, w->filters) / w->groups;
    const cpu_kernel *library = LIBRARY_CONVOLUTION;
    if (library == NULL) {
        bool is_narrow = narrowest <= WIDE_GROUP && narrowest <= w->groups;
        return is_narrow ? &bt_group_convolution : &bt_tap_convolution;
    }
    /* oneDNN is slow with a depth multiplier, and at some gradients of narrow groups' kernels. */
    bool gains = (narrowest == 1 && w->channels != w->filters) ||
                 (op->kind == OP_CONV_KERNEL_GRAD && narrowest <= NARROW_GROUP);
    return gains && w->groups >= cpu->vectors->lanes ? &bt_group_convolution : library;
}

static const cpu_kernel *choose_convolution(const processor *cpu, const operation *op) {
    const window_attributes *w = &op->attributes.window;
    const cpu_kernel *library = LIBRARY_CONVOLUTION;
    cpu_method method = cpu->switches->kernels.method;
    if (bt_window_is_pointwise(w) && method <= CPU_METHOD_LIBRARY) {
        return choose_matmul(cpu, op);
    }
    if (method == CPU_METHOD_LIBRARY && library != NULL) {
        return library;
    }
    if (w->groups > 1) {
        return choose_for_groups(cpu, op);
    }
    if (method > CPU_METHOD_LIBRARY) {
        return asked_for(cpu, op);
    }
    double all = bt_operation_flops(op) / 2;
    double inside = all * bt_window_inside_share(w);
    if (!op->reads_raw_values && bt_winograd_fits(cpu, w) &&
        bt_winograd_cost(w) * least_gain <= inside) {
        return &bt_winograd_convolution;
    }
    int64_t narrowest = min_of(w->channels, w->filters);
    bool is_small =
        inside * least_gain <= all || w->images * w->y.output * w->x.output <= FEW_PIXELS;
    bool is_wide = op->kind != OP_CONV_INPUT_GRAD &&
                   (w->y.dilation * w->x.dilation > 1 || w->x.size > WIDEST_WINDOW);
    if (is_wide && !is_small && narrowest >= SOME_CHANNELS && patches_fit(op)) {
        return &bt_patch_convolution;
    }
    bool is_strided = w->y.stride * w->x.stride > 1;
    if (((is_small || is_wide) && narrowest >= SOME_CHANNELS) ||
        (is_strided && narrowest >= MANY_CHANNELS)) {
        return &bt_tap_convolution;
    }
    /* oneDNN's gradients are shared out by whole images, so few of them would leave threads idle.
     */
    bool starves = op->kind != OP_CONV && 2 * w->images <= cpu->threads;
    if (library != NULL && !(starves && (patches_fit(op) || narrowest >= SOME_CHANNELS))) {
        return library;
    }
    return patches_fit(op) ? &bt_patch_convolution : &bt_tap_convolution;
}

const cpu_kernel *bt_choose_product(const processor *cpu, const operation *op) {
    return is_matmul(op) ? choose_matmul(cpu, op) : choose_convolution(cpu, op);
}
