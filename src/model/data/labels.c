/* Tells which targets are classes, and reads them from arrays or from a callback. */
#include "model/data/labels.h"

#include <string.h>

#include "base/numbers.h"
#include "model/trainer/trainer.h"

static int64_t row_width(const berth_array *array) {
    return bt_shape_product(&array->shape, 1, array->shape.rank);
}

/* Whether a score shows that the output stands for classes, which its shape alone does not. */
static bool classifies(const berth_model *model, size_t output) {
    bool found = false;
    for (size_t i = 0; i < trainer_of(model)->scores.count; i++) {
        const model_score *score = &trainer_of(model)->scores.items[i];
        const char *name = score->output == output ? berth_config_class(score->config) : "";
        found |= strstr(name, "Crossentropy") != NULL || strstr(name, "Accuracy") != NULL;
    }
    const berth_config *loss = trainer_of(model)->scores.outputs[output].view.loss;
    return found || strstr(berth_config_class(loss), "Crossentropy") != NULL;
}

class_column bt_find_classes(const berth_model *model, const berth_dataset *data, size_t output,
                             size_t target) {
    class_column found = {data, data->samples.input_count + target};
    const berth_shape *shape = &model->outputs.items[output]->sized;
    int64_t width = shape->rank == 0 ? 1 : shape->dims[shape->rank - 1];
    if (width == berth_shape_count(*shape) && width < INT32_MAX && classifies(model, output)) {
        found.class_count = (int32_t)max_of(width, 2);
    }
    return found;
}

int32_t bt_class_of(const berth_array *rows, int64_t row, int32_t class_count) {
    int64_t width = row_width(rows);
    if (width == 1) {
        double number = bt_array_element(rows, row) + 0.5;
        return number >= 0 && number < class_count ? (int32_t)number : -1;
    }
    int32_t best = 0;
    for (int32_t c = 1; c < width; c++) {
        if (bt_array_element(rows, row * width + c) > bt_array_element(rows, row * width + best)) {
            best = c;
        }
    }
    return best;
}

/* A target that is no class is refused when it is used. */
static int32_t class_of(const berth_array *targets, int64_t row, int32_t class_count) {
    return (int32_t)clamp_to(bt_class_of(targets, row, class_count), 0, class_count - 1);
}

int64_t bt_apportion(const int64_t *members, int32_t class_count, int64_t total, int64_t *held) {
    int64_t samples = 0;
    for (int32_t c = 0; c < class_count; c++) {
        samples += members[c];
    }
    int64_t seen = 0;
    int64_t given = 0;
    for (int32_t c = 0; samples > 0 && c < class_count; c++) {
        seen += members[c];
        int64_t due = (total * seen + samples / 2) / samples;
        held[c] = clamp_to(due - given, 0, max_of(members[c] - 1, 0));
        given += held[c];
    }
    return given;
}

static berth_status ask_for_classes(class_column source, int64_t stride, int64_t batch_size,
                                    region *memory, int32_t *classes) {
    const berth_samples *samples = &source.data->samples;
    int32_t *rows = bt_region_alloc(memory, (size_t)batch_size, sizeof *rows);
    void **places = bt_region_alloc(memory, column_count(samples), sizeof(void *));
    bool made = rows != NULL && places != NULL;
    for (size_t c = 0; made && c < column_count(samples); c++) {
        places[c] = bt_region_alloc(memory, (size_t)batch_size, row_bytes(bt_column(samples, c)));
        made = places[c] != NULL;
    }
    if (!made) {
        return FAIL_MEMORY(&source.data->context->error);
    }
    berth_array targets = *bt_column(samples, source.column);
    targets.data = places[source.column];
    int64_t total = divide_up(sample_count(samples), stride);
    for (int64_t first = 0; first < total; first += batch_size) {
        berth_batch_request request = {min_of(batch_size, total - first), rows};
        for (int64_t i = 0; i < request.count; i++) {
            rows[i] = (int32_t)((first + i) * stride);
        }
        TRY(bt_dataset_read(source.data, request, places));
        for (int64_t i = 0; i < request.count; i++) {
            classes[first + i] = class_of(&targets, i, source.class_count);
        }
    }
    return BERTH_OK;
}

berth_status bt_read_classes(class_column source, int64_t stride, int64_t batch_size,
                             int32_t *classes) {
    const berth_array *targets = bt_column(&source.data->samples, source.column);
    if (targets->data == NULL) {
        region memory = {0};
        berth_status status = ask_for_classes(source, stride, batch_size, &memory, classes);
        bt_region_free(&memory);
        return status;
    }
    for (int64_t row = 0; row < targets->shape.dims[0]; row += stride) {
        *classes++ = class_of(targets, row, source.class_count);
    }
    return BERTH_OK;
}
