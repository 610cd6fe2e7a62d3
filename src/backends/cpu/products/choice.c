/* Picks the kernel for a product or a convolution, by the class of its shape. oneDNN has whatever
 * falls in no class. bench/kernels/ times each class against it. */
#include "backends/cpu/products/onednn.h"
#include "backends/cpu/products/products.h"

#if BERTH_WITH_ONEDNN
#define LIBRARY_MATMUL (&bt_onednn_matmul)
#define LIBRARY_CONVOLUTION (&bt_onednn_convolution)
#else
#define LIBRARY_MATMUL NULL
#define LIBRARY_CONVOLUTION NULL
#endif

/* A kernel of Berth's own must be expected to gain this much. */
static const double least_gain = 1.2;

/* A product is skinny or small if one of its three sizes is at most this. */
enum { SKINNY_SIZE = 512 };

/* Channels are few if they do not fill a vector of AVX-512. */
enum { FEW_CHANNELS = 15 };

/* A map is small if the batch has at most this many pixels, since the kernel's traffic then counts
 * as much as the arithmetic. */
enum { FEW_PIXELS = 1024 };

/* How much larger than the images their padded copy may be. */
enum { MAX_PADDING_GROWTH = 4 };

static const cpu_kernel *choose_matmul(const processor *cpu, const operation *op) {
    const cpu_kernel *library = LIBRARY_MATMUL;
    matmul_sizes size = bt_matmul_product(&(cpu_task){op}, 0).size;
    bool is_skinny = min_of(size.k, min_of(size.m, size.n)) <= SKINNY_SIZE;
    bool is_own = cpu->switches->method == CPU_METHOD_BEST ? is_skinny : cpu->switches->method != CPU_METHOD_LIBRARY;
    return is_own || library == NULL ? &bt_tiled_matmul : library;
}

static bool patches_fit(const operation *op) {
    return op->kind != OP_CONV_INPUT_GRAD &&
           bt_padded_elements(&op->attributes.window) / MAX_PADDING_GROWTH <=
               type_count(&op->inputs[0]);
}

/* A test or a benchmark may ask for a method, which is then used wherever it can be. */
static const cpu_kernel *asked_for(const processor *cpu, const operation *op) {
    if (cpu->switches->method == CPU_METHOD_WINOGRAD && bt_winograd_fits(cpu, &op->attributes.window)) {
        return &bt_winograd_convolution;
    }
    return cpu->switches->method == CPU_METHOD_PATCHES && patches_fit(op) ? &bt_patch_convolution
                                                                : &bt_tap_convolution;
}

static const cpu_kernel *choose_convolution(const processor *cpu, const operation *op) {
    const window_attributes *w = &op->attributes.window;
    const cpu_kernel *library = LIBRARY_CONVOLUTION;
    if (w->groups > 1 || (cpu->switches->method == CPU_METHOD_LIBRARY && library != NULL)) {
        return library != NULL ? library : &bt_reference_kernels[op->kind];
    }
    if (cpu->switches->method > CPU_METHOD_LIBRARY) {
        return asked_for(cpu, op);
    }
    if (bt_is_pointwise(w)) {
        return choose_matmul(cpu, op);
    }
    double all = bt_operation_flops(op) / 2;
    double inside = all * bt_window_inside_share(w);
    if (bt_winograd_fits(cpu, w) && bt_winograd_cost(w) * least_gain <= inside) {
        return &bt_winograd_convolution;
    }
    if (w->channels <= FEW_CHANNELS && patches_fit(op)) {
        return &bt_patch_convolution;
    }
    bool is_small = inside * least_gain <= all || w->images * w->y.output * w->x.output <= FEW_PIXELS;
    if (w->channels > FEW_CHANNELS && is_small) {
        return &bt_tap_convolution;
    }
    if (library != NULL) {
        return library;
    }
    return patches_fit(op) ? &bt_patch_convolution : &bt_tap_convolution;
}

const cpu_kernel *bt_choose_product(const processor *cpu, const operation *op) {
    return op->kind == OP_MATMUL ? choose_matmul(cpu, op) : choose_convolution(cpu, op);
}
