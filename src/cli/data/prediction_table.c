/* Lays predictions out as columns: any image's file, any class's name, and then the numbers. */
#include "cli/data/prediction_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEADING_COLUMNS = 2, NUMBER_BYTES = 24 };

typedef struct {
    const session *session;
    berth_data_names names;
    const char *output_name;
    const float *values;
    size_t rows;
    size_t width;
    berth_column *columns;
    size_t count;
    char *made_names; /* Room for a numbered name for each of the output's columns. */
    size_t name_bytes;
    const char **classes; /* By row. */
} prediction_table;

static bool names_classes(const prediction_table *self) {
    size_t count = self->names.class_count;
    return count > 0 && (count <= self->width || (count == 2 && self->width == 1));
}

static const char *column_name(const prediction_table *self, size_t column) {
    const berth_data_names *names = &self->names;
    if (names_classes(self) && column < names->class_count) {
        return names->classes[self->width == 1 ? names->class_count - 1 : column];
    }
    if (names->class_count == 0 && names->target_count == self->width) {
        return names->targets[column];
    }
    char *name = self->made_names + column * self->name_bytes;
    snprintf(name, self->name_bytes, self->width == 1 ? "%s" : "%s_%zu", self->output_name, column);
    return name;
}

/* One output for two classes is a logit, unless it is a probability or was trained to be one. */
static float find_threshold(const berth_model *model) {
    const berth_objectives *goals = berth_model_objectives(model, 0);
    const berth_config *loss = goals == NULL ? NULL : goals->loss;
    const berth_option *from_logits = berth_config_find(loss, "from_logits");
    bool may_be_logit = loss == NULL || (from_logits != NULL && from_logits->number != 0);
    return may_be_logit && !berth_model_gives_probabilities(model, 0) ? 0 : 0.5F;
}

/* A row with a NaN has no class. Outputs beyond the named classes were never a target. */
static void find_classes(const prediction_table *self) {
    size_t count = self->names.class_count;
    bool is_binary = self->width == 1 && count == 2;
    float threshold = find_threshold(self->session->model);
    for (size_t row = 0; row < self->rows; row++) {
        const float *scores = self->values + row * self->width;
        size_t best = is_binary && scores[0] > threshold;
        bool is_number = !isnan(scores[0]);
        for (size_t c = 1; !is_binary && c < count; c++) {
            best = scores[c] > scores[best] ? c : best;
            is_number &= !isnan(scores[c]);
        }
        self->classes[row] = is_number ? self->names.classes[best] : "";
    }
}

static void lay_out(prediction_table *self, const char *const *files) {
    if (files != NULL) {
        self->columns[self->count++] = (berth_column){"file", files};
    }
    if (names_classes(self)) {
        find_classes(self);
        self->columns[self->count++] = (berth_column){
            self->names.target_count == 1 ? self->names.targets[0] : "class", self->classes};
    }
    for (size_t c = 0; c < self->width; c++) {
        self->columns[self->count++] =
            (berth_column){column_name(self, c), NULL, self->values + c, self->width};
    }
}

outcome save_prediction_table(const session *shared, const data_source *data, size_t output,
                              const berth_array *values, const char *path) {
    const berth_data_names *names = berth_model_data_names(shared->model);
    size_t rows = (size_t)values->shape.dims[0];
    prediction_table self = {shared,
                             names != NULL && berth_model_output_count(shared->model) == 1
                                 ? *names
                                 : berth_data_names_defaults(),
                             berth_model_output_name(shared->model, output),
                             values->data,
                             rows,
                             (size_t)berth_shape_count(values->shape) / rows};
    self.name_bytes = strlen(self.output_name) + NUMBER_BYTES;
    self.columns = calloc(self.width + LEADING_COLUMNS, sizeof *self.columns);
    self.made_names = calloc(self.width, self.name_bytes);
    self.classes = calloc(rows, sizeof *self.classes);
    berth_status status = BERTH_OK;
    if (self.columns == NULL || self.made_names == NULL || self.classes == NULL) {
        status = berth_context_fail(shared->context, BERTH_ERROR_MEMORY, NULL);
    } else {
        lay_out(&self, data->x.loaded[0]->sample_files);
        status = berth_table_save(shared->context, path, self.columns, self.count, (int64_t)rows);
    }
    free(self.columns);
    free(self.made_names);
    free(self.classes);
    return check(shared->context, status);
}
