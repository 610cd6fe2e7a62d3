/* Every class that a config can name. */
#include <string.h>

#include "model/config/config.h"

/* Each family is an array of classes, in the file that implements them. Operations come last,
 * since their short names, such as "add", are others' too. */
#define FAMILY_LIST(X) \
    X(model) \
    X(activation) \
    X(augmentation) \
    X(softmax) \
    X(single_head) \
    X(multi_head) \
    X(contraction) \
    X(convolution) \
    X(dense) \
    X(edge) \
    X(input) \
    X(masking) \
    X(merging) \
    X(normalization) \
    X(pooling) \
    X(preprocessing) \
    X(random) \
    X(reshaping) \
    X(resizing) \
    X(recurrent) \
    X(bidirectional) \
    X(wrapper) \
    X(application) \
    X(idle) \
    X(initializer) \
    X(regularizer) \
    X(constraint) \
    X(optimizer) \
    X(schedule) \
    X(metric) \
    X(confusion) \
    X(column) \
    X(crossentropy) \
    X(loss) \
    X(operand) \
    X(elementwise_operation) \
    X(reduction_operation) \
    X(layout_operation) \
    X(indexing_operation) \
    X(product_operation)

#define FAMILY_DECLARATION(name) extern const config_class bt_##name##_classes[];
FAMILY_LIST(FAMILY_DECLARATION)

#define FAMILY_ENTRY(name) bt_##name##_classes,
static const config_class *const families[] = {FAMILY_LIST(FAMILY_ENTRY)};

const config_class *bt_config_class_at(size_t index) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const config_class *next = families[i]; next->name != NULL; next++) {
            if (index-- == 0) {
                return next;
            }
        }
    }
    return NULL;
}

static bool answers_to(const config_class *class, const char *name) {
    return strcmp(class->name, name) == 0 || strcmp(class->short_name, name) == 0 ||
           (class->alias != NULL && strcmp(class->alias, name) == 0);
}

const config_class *bt_config_class_of_kind(berth_config_kind kind, const char *name) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const config_class *next = families[i]; next->name != NULL; next++) {
            if ((kind == BERTH_CONFIG_UNKNOWN || next->kind == kind) && answers_to(next, name)) {
                return next;
            }
        }
    }
    return NULL;
}

const config_class *bt_config_class_named(const char *name) {
    return bt_config_class_of_kind(BERTH_CONFIG_UNKNOWN, name);
}

void bt_config_list_classes(berth_config_kind kind, bt_error *error) {
    const char *separator = "; use ";
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const config_class *next = families[i]; next->name != NULL; next++) {
            if (next->kind == kind ||
                (next->kind == BERTH_CONFIG_LOSS && kind == BERTH_CONFIG_METRIC)) {
                bt_text_append(error->message, sizeof error->message, "%s%s", separator,
                               kind <= BERTH_CONFIG_LAYER ? next->name : next->short_name);
                separator = ", ";
            }
        }
    }
}
