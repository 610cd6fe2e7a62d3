/* Two sets of results, side by side. */
#ifndef BERTH_BENCH_COMPARISON_H
#define BERTH_BENCH_COMPARISON_H

#include "cli/common/json.h"

/* Adds to `document` the member "comparison": the old machine, and a row for each result of either
 * document, joined by model, input, device and batch size. */
outcome add_comparison(json_t *document, const json_t *old);

/* Prints that member as a table. */
outcome print_comparison(const json_t *document);

#endif
