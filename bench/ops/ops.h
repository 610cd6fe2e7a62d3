/* berth-bench --ops: the speed of each kernel. Each measurement is made in a child of its own. */
#ifndef BERTH_BENCH_OPS_OPS_H
#define BERTH_BENCH_OPS_OPS_H

#include "bench.h"

/* steps.c: trains a job on a device, and appends a row to `rows` for each op of its step. */
outcome time_step_ops(const bench_settings *settings, const bench_job *job,
                      const bench_device *device, json_t *rows);

/* products.c: the matrix products of a model's Dense layers, forward and backward. */
json_t *dense_products_value(const berth_model *model, const berth_summary *summary);

/* Times each job's products and some square ones on a device, each alone and in turns with CLBlast
 * where that runs. It appends a row for each to `rows`, and sets `*failed` if one has none. */
void time_products(const bench_settings *settings, const bench_plan *plan,
                   const bench_device *device, json_t *rows, bool *failed);

/* tables.c: prints a document's "ops" and "products". */
outcome print_ops_report(const json_t *document);

#endif
