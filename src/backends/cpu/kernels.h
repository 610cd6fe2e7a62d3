/* The threaded, vectorized kernels of the "cpu" device. Their sums are cut into pieces by the
 * shape alone, so they give the same bits on any number of threads. */
#ifndef BERTH_BACKENDS_CPU_KERNELS_H
#define BERTH_BACKENDS_CPU_KERNELS_H

#include "backends/cpu/parallel.h"

/* formula.c */
void bt_cpu_formula(const cpu_task *task);

/* random.c */
void bt_cpu_random(const cpu_task *task);

/* copy.c: a concatenation, or the update of a slice, is a copy of each input. */
void bt_cpu_copy(const cpu_task *task);

/* lines/ */
void bt_cpu_take(const cpu_task *task);
int64_t bt_cpu_scatter_scratch(const cpu_task *task);
void bt_cpu_scatter(const cpu_task *task);
int64_t bt_cpu_argsort_scratch(const cpu_task *task);
void bt_cpu_argsort(const cpu_task *task);
void bt_cpu_scan(const cpu_task *task); /* It folds too. */

/* convert.c: a cast is a gather of every row. */
void bt_cpu_gather(const cpu_task *task);
int64_t bt_cpu_gather_grad_scratch(const cpu_task *task);
void bt_cpu_gather_grad(const cpu_task *task);

/* columns.c */
int64_t bt_cpu_column_scratch(const cpu_task *task);
void bt_cpu_reduce(const cpu_task *task);
void bt_cpu_moments(const cpu_task *task);
void bt_cpu_batch_norm_sums(const cpu_task *task);

/* batch_norm.c */
int64_t bt_cpu_batch_norm_scratch(const cpu_task *task);
void bt_cpu_batch_norm(const cpu_task *task);
void bt_cpu_batch_norm_grad(const cpu_task *task);

/* layer_norm.c */
void bt_cpu_layer_norm(const cpu_task *task);
void bt_cpu_layer_norm_grad(const cpu_task *task);

/* recurrent.c: it serves both passes. */
extern const cpu_kernel bt_cpu_recurrence;

/* pool.c */
void bt_cpu_max_pool(const cpu_task *task);
void bt_cpu_max_pool_grad(const cpu_task *task);

/* resample.c */
void bt_cpu_resample(const cpu_task *task);
void bt_cpu_resample_grad(const cpu_task *task);
int64_t bt_cpu_warp_scratch(const cpu_task *task);
void bt_cpu_warp(const cpu_task *task);

/* softmax.c */
void bt_cpu_softmax(const cpu_task *task);
void bt_cpu_softmax_grad(const cpu_task *task);
void bt_cpu_log_softmax(const cpu_task *task);
int64_t bt_cpu_cross_entropy_scratch(const cpu_task *task);
void bt_cpu_cross_entropy(const cpu_task *task);
void bt_cpu_cross_entropy_grad(const cpu_task *task);

/* accumulate.c */
void bt_cpu_accumulate(const cpu_task *task);

#endif
