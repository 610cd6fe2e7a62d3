/* Lays predictions out as columns: any kept columns, each sample's file, any class's name, and then
 * the numbers. */
#include "cli/results/prediction_table.h"

#include <string.h>

#include "base/text.h"

enum { LEADING_COLUMNS = 2 };

typedef struct {
    const session *session;
    berth_data_names names;
    const char *output_name;
    float *values;
    size_t rows;
    size_t width;
    berth_column *columns;
    size_t count;
    size_t kept_count;
    region memory;
    const char **texts; /* A list by row for each column of text. */
} prediction_table;

static bool names_classes(const prediction_table *self) {
    size_t count = self->names.class_count;
    return count > 0 && (count <= self->width || (count == 2 && self->width == 1));
}

static const char *column_name(prediction_table *self, size_t column) {
    const berth_data_names *names = &self->names;
    if (names_classes(self) && column < names->class_count) {
        return names->classes[self->width == 1 ? names->class_count - 1 : column];
    }
    if (names->class_count == 0 && names->target_count == self->width) {
        return names->targets[column];
    }
    return self->width == 1 ? self->output_name
                            : bt_region_format(&self->memory, "%s_%zu", self->output_name, column);
}

/* An output is one of logits unless it gives probabilities, or was trained to give something else.
 */
static void make_probabilities(const prediction_table *self) {
    const berth_objectives *goals = berth_model_objectives(self->session->model, 0);
    const berth_config *loss = goals == NULL ? NULL : goals->loss;
    const berth_option *from_logits = berth_config_find(loss, "from_logits");
    if (berth_model_gives_probabilities(self->session->model, 0) ||
        (loss != NULL && (from_logits == NULL || from_logits->number == 0))) {
        return;
    }
    bool are_separate =
        self->width == 1 || (loss != NULL && strstr(berth_config_class(loss), "Binary") != NULL);
    for (float *row = self->values; row < self->values + self->rows * self->width;
         row += self->width) {
        float largest = -INFINITY;
        float sum = 0;
        for (size_t c = 0; c < self->width; c++) {
            largest = fmaxf(largest, row[c]);
        }
        for (size_t c = 0; c < self->width; c++) {
            sum += row[c] = are_separate ? 1 / (1 + expf(-row[c])) : expf(row[c] - largest);
        }
        for (size_t c = 0; !are_separate && c < self->width; c++) {
            row[c] /= sum;
        }
    }
}

/* A row with a NaN has no class. Outputs beyond the named classes were never a target. */
static void find_classes(const prediction_table *self, const char **classes) {
    size_t count = self->names.class_count;
    bool is_binary = self->width == 1 && count == 2;
    for (size_t row = 0; row < self->rows; row++) {
        const float *scores = self->values + row * self->width;
        size_t best = is_binary && scores[0] > 0.5F;
        bool is_number = !isnan(scores[0]);
        for (size_t c = 1; !is_binary && c < count; c++) {
            best = scores[c] > scores[best] ? c : best;
            is_number &= !isnan(scores[c]);
        }
        classes[row] = is_number ? self->names.classes[best] : "";
    }
}

static const char **add_texts(prediction_table *self, const char *name) {
    const char **texts = self->texts + self->count * self->rows;
    self->columns[self->count++] = (berth_column){name, texts};
    return texts;
}

/* A kept column, or with the number after the last of those, each sample's file. */
static void gather_texts(const data_source *data, size_t kept, const char **texts) {
    for (size_t f = 0; f < (data->is_series ? data->x.count : 1); f++) {
        const berth_data_files *file = data->x.loaded[f];
        const char *const *own =
            kept < file->kept_count ? file->kept[kept].texts : file->sample_files;
        for (int64_t row = 0; row < file->x->shape.dims[0]; row++) {
            *texts++ = own != NULL ? own[row] : data->x.paths.items[f];
        }
    }
}

/* The true values may be kept beside the predicted ones, which then need another name. */
static const char *distinct(prediction_table *self, const char *name) {
    for (size_t c = 0; c < self->kept_count; c++) {
        if (bt_same_in_any_case(self->columns[c].name, name)) {
            return bt_region_format(&self->memory, "predicted_%s", name);
        }
    }
    return name;
}

static void lay_out(prediction_table *self, const data_source *data) {
    const berth_data_files *first = data->x.loaded[0];
    for (size_t kept = 0; kept < self->kept_count; kept++) {
        gather_texts(data, kept, add_texts(self, first->kept[kept].name));
    }
    if (first->sample_files != NULL || (data->is_series && data->x.count > 1)) {
        gather_texts(data, self->kept_count, add_texts(self, "file"));
    }
    if (names_classes(self)) {
        make_probabilities(self);
        find_classes(self, add_texts(self, distinct(self, self->names.target_count == 1
                                                              ? self->names.targets[0]
                                                              : "class")));
    }
    for (size_t c = 0; c < self->width; c++) {
        self->columns[self->count++] = (berth_column){distinct(self, column_name(self, c)), NULL,
                                                      self->values + c, self->width};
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
                             (float *)values->data,
                             rows,
                             (size_t)berth_shape_count(values->shape) / rows};
    self.kept_count = data->x.loaded[0]->kept_count;
    size_t leading = self.kept_count + LEADING_COLUMNS;
    self.columns = bt_region_alloc(&self.memory, self.width + leading, sizeof *self.columns);
    self.texts = bt_region_alloc(&self.memory, rows, leading * sizeof *self.texts);
    if (!self.memory.exhausted) {
        lay_out(&self, data);
    }
    berth_status status =
        self.memory.exhausted
            ? berth_context_fail(shared->context, BERTH_ERROR_MEMORY, NULL)
            : berth_table_save(shared->context, path, self.columns, self.count, (int64_t)rows);
    bt_region_free(&self.memory);
    return check(shared->context, status);
}
