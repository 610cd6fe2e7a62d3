/* Counts what a classifier takes the samples of each class for. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "model/data/labels.h"
#include "model/train/epoch_runner.h"
#include "model/trainer/results.h"

/* Their matrix takes 32 MiB. */
enum { MAX_CLASSES = 2048 };

typedef struct {
    berth_model *model;
    const berth_dataset *data;
    int32_t class_count;
    int64_t width;   /* Of the output. */
    float threshold; /* For a width of 1. */
    region memory;
    berth_array *columns; /* One batch of the data set. */
    void **places;        /* Their elements. */
    int32_t *rows;
    float *scores;
    int64_t *counts;
} tally;

static berth_status find_classes(tally *self) {
    berth_model *model = self->model;
    const berth_config *loss =
        model->outputs.count == 1 ? berth_model_objectives(model, 0)->loss : NULL;
    self->class_count = loss != NULL ? bt_find_classes(model, self->data, 0, 0).class_count : 0;
    self->width = berth_shape_count(model->outputs.items[0]->sized);
    if (self->class_count == 0 || self->class_count > MAX_CLASSES ||
        (self->width > 1 && strstr(berth_config_class(loss), "Binary") != NULL)) {
        return FAIL(&model->context->error, BERTH_ERROR_UNSUPPORTED,
                    "a confusion matrix needs a model with one output, which puts each sample in "
                    "one of up to %d classes",
                    MAX_CLASSES);
    }
    const berth_option *from_logits = berth_config_find(loss, "from_logits");
    bool is_logit = from_logits != NULL && from_logits->number != 0 &&
                    !berth_model_gives_probabilities(model, 0);
    self->threshold = is_logit ? 0 : 0.5F;
    return BERTH_OK;
}

static berth_status make_room(tally *self, size_t batch_size) {
    region *memory = &self->memory;
    size_t count = column_count(&self->data->samples);
    self->columns = bt_region_alloc(memory, count, sizeof *self->columns);
    self->places = bt_region_alloc(memory, count, sizeof *self->places);
    self->rows = bt_region_alloc(memory, batch_size, sizeof *self->rows);
    self->scores = bt_region_alloc(memory, batch_size, (size_t)self->width * sizeof *self->scores);
    for (size_t c = 0; self->columns != NULL && self->places != NULL && c < count; c++) {
        self->columns[c] = *bt_column(&self->data->samples, c);
        self->columns[c].data = self->places[c] =
            bt_region_alloc(memory, batch_size, row_bytes(&self->columns[c]));
    }
    return bt_region_status(memory, &self->model->context->error);
}

static berth_status count_batch(const tally *self, int64_t first, int64_t count) {
    size_t inputs = self->data->samples.input_count;
    for (int64_t i = 0; i < count; i++) {
        self->rows[i] = (int32_t)(first + i);
    }
    for (size_t c = 0; c < inputs; c++) {
        self->columns[c].shape.dims[0] = count;
    }
    TRY(bt_dataset_read(self->data, (berth_batch_request){count, self->rows}, self->places));
    const berth_samples samples = {sizeof samples, inputs, self->columns};
    const berth_predictions room = {self->scores, (size_t)(count * self->width) * sizeof(float)};
    TRY(berth_model_predict_on_samples(self->model, &samples, count, &room, 1));
    const berth_array scores = {self->scores, BERTH_FLOAT32, BERTH_SHAPE(count, self->width)};
    for (int64_t i = 0; i < count; i++) {
        int64_t truth = bt_class_of(&self->columns[inputs], i, self->class_count);
        int64_t guess = self->width == 1 ? self->scores[i] > self->threshold
                                         : bt_class_of(&scores, i, self->class_count);
        if (truth >= 0) { /* Else it is one that the loss ignores. */
            self->counts[truth * self->class_count + guess]++;
        }
    }
    return BERTH_OK;
}

static berth_status summarize(const tally *self, region *memory, const berth_confusion **result) {
    size_t count = (size_t)self->class_count;
    berth_confusion *made = bt_region_alloc(memory, 1, sizeof *made);
    int64_t *support = bt_region_alloc(memory, count, sizeof *support);
    double *precision = bt_region_alloc(memory, count, sizeof *precision);
    double *recall = bt_region_alloc(memory, count, sizeof *recall);
    TRY(bt_region_status(memory, &self->model->context->error));
    for (size_t c = 0; c < count; c++) {
        int64_t guessed = 0;
        for (size_t other = 0; other < count; other++) {
            support[c] += self->counts[c * count + other];
            guessed += self->counts[other * count + c];
        }
        double right = (double)self->counts[c * count + c];
        precision[c] = guessed > 0 ? right / (double)guessed : (double)NAN;
        recall[c] = support[c] > 0 ? right / (double)support[c] : (double)NAN;
    }
    *made = (berth_confusion){count, self->counts, support, precision, recall};
    *result = made;
    return BERTH_OK;
}

static berth_status count_all(tally *self, int64_t batch_size, const berth_confusion **result) {
    int64_t rows = sample_count(&self->data->samples);
    region *memory = NULL;
    TRY(find_classes(self));
    TRY(make_room(self, (size_t)min_of(batch_size, rows)));
    TRY(bt_model_renew_result(self->model, RESULT_CONFUSION, &memory));
    self->counts = bt_region_alloc(memory, (size_t)self->class_count,
                                   (size_t)self->class_count * sizeof *self->counts);
    TRY(bt_region_status(memory, &self->model->context->error));
    for (int64_t first = 0; first < rows; first += batch_size) {
        TRY(count_batch(self, first, min_of(batch_size, rows - first)));
    }
    return summarize(self, memory, result);
}

berth_status berth_model_confusion(berth_model *model, berth_dataset *data, int64_t batch_size,
                                   const berth_confusion **confusion) {
    HOLD(CONTEXT_OF(model));
    TRY(bt_model_check(model, STEP_EVALUATE));
    REQUIRE(model->context, confusion);
    *confusion = NULL;
    TRY(bt_check_batch_size(model, batch_size));
    TRY(bt_job_check_data(&(model_job){model, {STEP_EVALUATE, .batch_size = batch_size}, data}));
    tally state = {model, data};
    berth_status status = count_all(&state, batch_size, confusion);
    bt_region_free(&state.memory);
    return status;
}
