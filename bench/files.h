/* Files of results: JSON, which can be read back, and CSV. */
#ifndef BERTH_BENCH_FILES_H
#define BERTH_BENCH_FILES_H

#include "cli/common/json.h"

/* Fails unless save_results() could now write to `path`. It changes no old file. */
outcome check_results_path(const char *path);

/* Writes JSON or CSV, by the extension. A failure leaves any old file whole. */
outcome save_results(const char *path, const json_t *document);

/* Reads a JSON file that save_results() wrote. */
outcome load_results(const char *path, json_t **document);

/* Whether load_results() would succeed. It reports nothing. */
bool holds_results(const char *path);

#endif
