/* Predictions as a CSV file, under the names that the model has for its targets or classes. */
#ifndef BERTH_CLI_RESULTS_PREDICTION_TABLE_H
#define BERTH_CLI_RESULTS_PREDICTION_TABLE_H

#include "cli/data/data.h"

/* Writes one output's predictions, with a row for each sample. Logits of named classes become
 * probabilities, in place. */
outcome save_prediction_table(const session *shared, const data_source *data, size_t output,
                              const berth_array *values, const char *path);

#endif
