/* How well a classifier does on each class. */
#ifndef BERTH_CLI_RESULTS_CLASSES_H
#define BERTH_CLI_RESULTS_CLASSES_H

#include "cli/common/json.h"
#include "cli/model/session.h"

/* It leaves NULL for a model that is no classifier, and after a failure, of which it warns. */
void find_confusion(const session *shared, berth_dataset *data, const berth_confusion **confusion);

outcome print_classes(const berth_model *model, const berth_confusion *confusion);

/* Adds "per_class" and "confusion_matrix" to an object, or releases it and gives NULL. */
json_t *add_classes(json_t *object, const berth_model *model, const berth_confusion *confusion);

#endif
