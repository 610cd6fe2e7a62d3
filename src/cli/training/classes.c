/* Counts the training data's classes, and gives each its weight. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/training/course.h"

static size_t find_class_count(const berth_model *model) {
    const berth_objectives *goals =
        berth_model_output_count(model) == 1 ? berth_model_objectives(model, 0) : NULL;
    const char *loss = goals != NULL && goals->loss != NULL ? berth_config_class(goals->loss) : "";
    berth_shape output = berth_model_output_shape(model, 0);
    int64_t width = berth_shape_count(output);
    if (output.rank > 0 && output.dims[output.rank - 1] != width) {
        return 0;
    }
    if (width == 1) {
        return strstr(loss, "Binary") != NULL ? 2 : 0;
    }
    return width > 1 && strstr(loss, "Categorical") != NULL ? (size_t)width : 0;
}

/* The fit refuses a target that is no class. */
static void count_classes(const course *self, const berth_array *y) {
    int64_t width = sample_width(y);
    for (int64_t row = 0; y->shape.rank > 0 && row < y->shape.dims[0]; row++) {
        double number = width == 1 ? element_at(y, row) + 0.5 : 0;
        for (int64_t i = 1; i < width; i++) {
            number = element_at(y, row * width + i) > element_at(y, row * width + (int64_t)number)
                         ? (double)i
                         : number;
        }
        if (number >= 0 && number < (double)self->class_count) {
            self->class_sizes[(size_t)number]++;
        }
    }
}

/* Such as a last row that is headed "Total". */
static void warn_of_lone_sample(const course *self, const session *shared,
                                const berth_data_names *names) {
    for (size_t c = 0;
         shared->sized != NOT_SIZED && c < self->class_count && c < names->class_count; c++) {
        if (self->class_sizes[c] == 1) {
            warn(shared, "the class \"%s\" has only one sample; if that is a slip, mend it",
                 names->classes[c]);
            return;
        }
    }
}

static void warn_of_twins(const session *shared, const berth_data_names *names) {
    enum { MOST_COMPARED = 1000 };
    for (size_t c = 0; shared->sized != NOT_SIZED && c < names->class_count && c < MOST_COMPARED;
         c++) {
        for (size_t earlier = 0; earlier < c; earlier++) {
            if (bt_same_in_any_case(names->classes[earlier], names->classes[c])) {
                warn(shared,
                     "\"%s\" and \"%s\" count as two classes; if they are one, spell them alike",
                     names->classes[earlier], names->classes[c]);
                return;
            }
        }
    }
}

/* As scikit-learn does it: each class that has samples counts as much as any other. */
static void balance(const course *self) {
    double samples = 0;
    double present = 0;
    for (size_t c = 0; c < self->class_count; c++) {
        samples += (double)self->class_sizes[c];
        present += self->class_sizes[c] > 0;
    }
    for (size_t c = 0; c < self->class_count; c++) {
        self->class_weights[c] =
            self->class_sizes[c] > 0 ? samples / present / (double)self->class_sizes[c] : 1;
    }
}

static outcome find_class(const course *self, const berth_data_names *names, const char *name,
                          size_t *number) {
    for (int in_any_case = 0; in_any_case < 2; in_any_case++) {
        for (*number = 0; *number < names->class_count && *number < self->class_count; ++*number) {
            if (in_any_case ? bt_same_in_any_case(names->classes[*number], name)
                            : strcmp(names->classes[*number], name) == 0) {
                return EXIT_DONE;
            }
        }
    }
    char *end = NULL;
    *number = strtoul(name, &end, 10);
    return names->class_count == 0 && end != name && *end == '\0' && *number < self->class_count
               ? EXIT_DONE
               : BAD_INPUT("--class-weight names \"%s\", which is no class of the data", name);
}

static outcome read_weights(const course *self, const berth_data_names *names) {
    word_list items = {0};
    bool is_named = strchr(self->class_weight, '=') != NULL;
    STEP(split_commas("--class-weight", self->class_weight, &items));
    if (!is_named && items.count != self->class_count) {
        return BAD_INPUT("--class-weight needs the word balanced, a weight for each of the %zu "
                         "classes, or some as NAME=WEIGHT",
                         self->class_count);
    }
    for (size_t i = 0; i < items.count; i++) {
        char *text = strrchr(items.items[i], '=');
        size_t number = i;
        if (is_named && text == NULL) {
            return BAD_INPUT("--class-weight gives some classes by name, but not \"%s\"",
                             items.items[i]);
        }
        if (is_named) {
            *text++ = '\0';
            STEP(find_class(self, names, items.items[i], &number));
        }
        text = is_named ? text : items.items[i];
        char *end = NULL;
        double weight = self->class_weights[number] = strtod(text, &end);
        if (end == text || *end != '\0' || !isfinite(weight) || weight < 0) {
            return BAD_INPUT("--class-weight needs weights of 0 or more, not \"%s\"", text);
        }
    }
    return EXIT_DONE;
}

outcome weigh_classes(course *self, const session *shared, const data_source *data) {
    self->class_count = data->y.count == 1 ? find_class_count(shared->model) : 0;
    if (self->class_count == 0) {
        return self->class_weight == NULL ? EXIT_DONE
                                          : BAD_INPUT("--class-weight needs a model with one "
                                                      "output, whose loss is one for classes");
    }
    self->class_sizes = calloc(self->class_count, sizeof *self->class_sizes);
    self->class_weights =
        self->class_weight != NULL ? calloc(self->class_count, sizeof *self->class_weights) : NULL;
    if (self->class_sizes == NULL || (self->class_weights == NULL && self->class_weight != NULL)) {
        return FAILED("out of memory");
    }
    count_classes(self, data->y.arrays);
    warn_of_lone_sample(self, shared, &data->names);
    warn_of_twins(shared, &data->names);
    if (self->class_weight == NULL) {
        return EXIT_DONE;
    }
    if (strcmp(self->class_weight, "balanced") == 0) {
        balance(self);
        return EXIT_DONE;
    }
    for (size_t c = 0; c < self->class_count; c++) {
        self->class_weights[c] = 1;
    }
    return read_weights(self, &data->names);
}
