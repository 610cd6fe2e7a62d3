/* Does with a case's model what Keras did, and hands back the results. */
#ifndef BERTH_TESTS_KERAS_CASE_RUN_H
#define BERTH_TESTS_KERAS_CASE_RUN_H

#include "keras/case_file.h"

/* An array for each of the model's outputs. */
array_list predict_case(const case_file *file);

/* Fits the model with the case's arguments and callbacks. The model owns the history. */
const berth_history *fit_case(const case_file *file);

/* Each of the model's weights as it is now, in floats. */
array_list read_weights(berth_model *model);

/* Writes the model to NAME.keras, and its predictions to NAME.0.npy and so on. */
void save_case(const case_file *file, const char *folder, const char *name);

#endif
