/* The kernels for matrix products and convolutions. Each serves all three passes. */
#ifndef BERTH_BACKENDS_CPU_PRODUCTS_PRODUCTS_H
#define BERTH_BACKENDS_CPU_PRODUCTS_PRODUCTS_H

#include "backends/cpu/vector/set.h"

/* choice.c */
const cpu_kernel *bt_choose_product(const processor *cpu, const operation *op);

/* matmul.c, which also takes a convolution that is only a matrix product. */
extern const cpu_kernel bt_tiled_matmul;
product bt_matmul_product(const cpu_task *task, int64_t index);

/* attention.c */
extern const cpu_kernel bt_tiled_attention;

/* patches.c: one product, whose left side is the patches of the padded images. It has no input
 * gradient. */
extern const cpu_kernel bt_patch_convolution;
int64_t bt_padded_elements(const window_attributes *window);

/* taps.c: a product for each tap and group, over just the pixels at which it is inside the image.
 */
extern const cpu_kernel bt_tap_convolution;

/* groups.c */
extern const cpu_kernel bt_group_convolution;

/* winograd.c */
extern const cpu_kernel bt_winograd_convolution;
bool bt_winograd_fits(const processor *cpu, const window_attributes *window);

/* Its work, as the multiply-adds of a plain product that would take as long. */
double bt_winograd_cost(const window_attributes *window);

/* pieces.c */

/* A part of a convolution that is a convolution itself: some images, or a band of one image. */
typedef struct {
    window_attributes window;
    int64_t first_input; /* Where it begins in the images, and in the results. */
    int64_t first_output;
} conv_piece;

/* A thread takes a share at a time. That is one piece, or for a kernel's gradient several, whose
 * results it adds up. */
typedef struct {
    int64_t pieces;
    int64_t shares;
} conv_cut;

conv_cut bt_conv_cut(const cpu_task *task);
conv_piece bt_conv_piece(const operation *op, int64_t count, int64_t index);

/* sharing.c */

/* Products that make up a task's result between them. Each c comes without its data. */
typedef struct {
    product (*describe)(const cpu_task *task, int64_t index);
    int64_t count;
    matmul_sizes largest;

    /* If set, this does a block in place of the vector set, and returns whether it could. */
    bool (*library)(const product *whole, product_block block);
} product_list;

/* Those of matmul.c. */
product_list bt_matmul_list(const cpu_task *task);

/* The memory that bt_share_products() needs as `staging`. */
int64_t bt_staging_bytes(const cpu_task *task, const product_list *list);

/* Cuts the products into blocks for the team. Only a library's can fail. */
bool bt_share_products(const cpu_task *task, const product_list *list, float *staging);

/* How many items to cut so many multiply-adds into, so that each thread has one: fewer if they
 * would be too small to repay handing over. */
int64_t bt_useful_threads(const processor *cpu, double multiply_adds);

#endif
