/* Does with a case's model what Keras did. */
#include "keras/case_run.h"

#include <stdio.h>

array_list predict_case(const case_file *file) {
    const array_list *inputs = &file->training.inputs;
    size_t count = berth_model_output_count(file->model);
    array_list outputs = {test_memory(count, sizeof(berth_array)), count};
    berth_predictions *rooms = test_memory(count, sizeof *rooms);
    for (size_t i = 0; i < count; i++) {
        berth_shape sample;
        EXPECT_OK(
            berth_model_context(file->model),
            berth_model_output_shape_for(file->model, inputs->items, inputs->count, i, &sample));
        berth_shape shape = {sample.rank + 1, {inputs->items[0].shape.dims[0]}};
        memcpy(&shape.dims[1], sample.dims, (size_t)sample.rank * sizeof *sample.dims);
        size_t bytes = (size_t)berth_shape_count(shape) * sizeof(float);
        rooms[i] = (berth_predictions){test_memory(bytes, 1), bytes};
        memset(rooms[i].values, 0xFF, bytes); /* NaNs. */
        outputs.items[i] = (berth_array){rooms[i].values, BERTH_FLOAT32, shape};
    }
    int64_t batch_size = (int64_t)number_at(file->record, "batch_size", 0);
    const berth_samples samples = {sizeof samples, inputs->count, .inputs = inputs->items};
    EXPECT_OK(berth_model_context(file->model),
              berth_model_predict_on_samples(file->model, &samples, batch_size, rooms, count));
    free(rooms);
    return outputs;
}

/* Returns NULL if there is no data. */
static berth_dataset *make_dataset(berth_context *context, const case_data *data) {
    if (data->inputs.count == 0) {
        return NULL;
    }
    berth_samples samples = berth_samples_defaults();
    samples.inputs = data->inputs.items;
    samples.input_count = data->inputs.count;
    samples.targets = data->targets.items;
    samples.target_count = data->targets.count;
    samples.weights = data->sample_weights.items;
    samples.weight_count = data->sample_weights.count;
    berth_dataset *dataset = NULL;
    EXPECT_OK(context, berth_dataset_create_from_samples(context, NULL, &samples, &dataset));
    return dataset;
}

static berth_status add_early_stopping(berth_model *model, const json_t *given) {
    berth_early_stopping_options options = berth_early_stopping_defaults();
    options.monitor = text_at(given, "monitor", options.monitor);
    options.patience = (int64_t)number_at(given, "patience", (double)options.patience);
    options.min_delta = number_at(given, "min_delta", options.min_delta);
    options.start_from_epoch = (int64_t)number_at(given, "start_from_epoch", 0);
    options.restore_best_weights = json_is_true(json_object_get(given, "restore_best_weights"));
    return berth_model_add_early_stopping(model, &options);
}

static berth_status add_plateau(berth_model *model, const json_t *given) {
    berth_plateau_options options = berth_plateau_defaults();
    options.patience = (int64_t)number_at(given, "patience", (double)options.patience);
    options.factor = number_at(given, "factor", options.factor);
    options.cooldown = (int64_t)number_at(given, "cooldown", (double)options.cooldown);
    options.min_lr = number_at(given, "min_lr", options.min_lr);
    return berth_model_add_reduce_lr_on_plateau(model, &options);
}

static void add_callbacks(berth_model *model, json_t *callbacks) {
    const char *name = NULL;
    const json_t *given = NULL;
    json_object_foreach(callbacks, name, given) {
        if (strcmp(name, "EarlyStopping") == 0) {
            EXPECT_OK(berth_model_context(model), add_early_stopping(model, given));
        } else {
            EXPECT(strcmp(name, "ReduceLROnPlateau") == 0, "%s is an unknown callback", name);
            EXPECT_OK(berth_model_context(model), add_plateau(model, given));
        }
    }
}

const berth_history *fit_case(const case_file *file) {
    berth_context *context = berth_model_context(file->model);
    add_callbacks(file->model, json_object_get(file->record, "callbacks"));

    const json_t *listed = json_object_get(file->record, "class_weights");
    double *class_weights = test_memory(json_array_size(listed), sizeof *class_weights);
    for (size_t i = 0; i < json_array_size(listed); i++) {
        class_weights[i] = json_number_value(json_array_get(listed, i));
    }
    berth_fit_options options = berth_fit_defaults();
    options.shuffle = false;
    options.epochs = (int64_t)number_at(file->record, "epochs", 0);
    options.batch_size = (int64_t)number_at(file->record, "batch_size", 0);
    options.validation = make_dataset(context, &file->validation);
    options.validation_split = number_at(file->record, "validation_split", 0);
    options.class_weights = listed != NULL ? class_weights : NULL;
    options.class_count = json_array_size(listed);

    berth_dataset *training = make_dataset(context, &file->training);
    berth_status status = berth_model_fit(file->model, training, &options);
    berth_dataset_destroy(training);
    berth_dataset_destroy(options.validation);
    free(class_weights);
    EXPECT(status == BERTH_OK, "fit: %s", berth_error_message(context));
    return berth_model_history(file->model);
}

array_list read_weights(berth_model *model) {
    berth_context *context = berth_model_context(model);
    size_t count = berth_model_weight_count(model);
    array_list weights = {test_memory(count, sizeof(berth_array)), count};
    for (size_t i = 0; i < count; i++) {
        berth_variable *weight = NULL;
        EXPECT_OK(context, berth_model_weight(model, i, &weight));
        berth_shape shape = berth_variable_shape(weight);
        size_t bytes = (size_t)berth_shape_count(shape) * sizeof(float);
        float *values = test_memory(bytes, 1);
        EXPECT_OK(context, berth_variable_read(weight, values, bytes));
        if (berth_variable_dtype(weight) == BERTH_INT32) { /* A Normalization's count. */
            int32_t whole = 0;
            memcpy(&whole, values, sizeof whole);
            values[0] = (float)whole;
        }
        weights.items[i] = (berth_array){values, BERTH_FLOAT32, shape};
    }
    return weights;
}

void save_case(const case_file *file, const char *folder, const char *name) {
    berth_context *context = berth_model_context(file->model);
    EXPECT_OK(context, berth_model_save(file->model, case_path(folder, name, ".keras").text));
    EXPECT_OK(context, berth_model_reset_states(file->model));
    array_list outputs = predict_case(file);
    for (size_t i = 0; i < outputs.count; i++) {
        char extension[32];
        snprintf(extension, sizeof extension, ".%zu.npy", i);
        file_path path = case_path(folder, name, extension);
        EXPECT_OK(context, berth_array_save(context, path.text, &outputs.items[i]));
    }
    free_arrays(&outputs);
}
