/* Reads the cases that case.py writes. */
#include "keras/case_file.h"

#include <stdio.h>

#include "base/files.h"

file_path case_path(const char *folder, const char *name, const char *extension) {
    file_path path;
    int length = snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, extension);
    EXPECT(length < (int)sizeof path.text, "the path of %s is too long", name);
    return path;
}

json_t *list_cases(const char *folder) {
    text_list files = {0};
    bt_folder_list(folder, &files);
    bt_texts_sort(&files);
    json_t *names = json_array();
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i];
        const char *extension = strrchr(name, '.');
        if (extension != NULL && strcmp(extension, ".json") == 0) {
            json_array_append_new(names, json_stringn(name, (size_t)(extension - name)));
        }
    }
    bt_texts_free(&files);
    EXPECT(json_array_size(names) > 0, "there are no cases in %s", folder);
    return names;
}

double number_at(const json_t *object, const char *key, double absent) {
    const json_t *value = json_object_get(object, key);
    return value != NULL ? json_number_value(value) : absent;
}

const char *text_at(const json_t *object, const char *key, const char *absent) {
    const json_t *value = json_object_get(object, key);
    return value != NULL ? json_string_value(value) : absent;
}

static berth_dtype find_dtype(const char *name) {
    berth_dtype dtype = BERTH_FLOAT32;
    while (strcmp(berth_dtype_name(dtype), name) != 0) {
        EXPECT(dtype++ != BERTH_UINT8, "an array is of the unknown type \"%s\"", name);
    }
    return dtype;
}

static berth_array read_array(const json_t *object) {
    const json_t *shape = json_object_get(object, "shape");
    const json_t *values = json_object_get(object, "values");
    berth_array array = {.dtype = find_dtype(text_at(object, "dtype", ""))};
    EXPECT(json_array_size(shape) <= BERTH_MAX_RANK, "an array has too many axes");
    for (size_t axis = 0; axis < json_array_size(shape); axis++) {
        array.shape.dims[array.shape.rank++] = json_integer_value(json_array_get(shape, axis));
    }
    size_t count = json_array_size(values);
    EXPECT(berth_shape_count(array.shape) == (int64_t)count, "an array does not fill its shape");
    void *data = test_memory(count, berth_dtype_size(array.dtype));
    for (size_t i = 0; i < count; i++) {
        double value = json_number_value(json_array_get(values, i));
        if (array.dtype == BERTH_FLOAT32) {
            ((float *)data)[i] = (float)value;
        } else if (array.dtype == BERTH_INT32) {
            ((int32_t *)data)[i] = (int32_t)value;
        } else {
            ((uint8_t *)data)[i] = (uint8_t)value;
        }
    }
    array.data = data;
    return array;
}

static void read_arrays(array_list *list, const json_t *object, const char *key) {
    const json_t *arrays = json_object_get(object, key);
    list->items = test_memory(json_array_size(arrays), sizeof *list->items);
    for (; list->count < json_array_size(arrays); list->count++) {
        list->items[list->count] = read_array(json_array_get(arrays, list->count));
    }
}

void free_arrays(array_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free((void *)list->items[i].data);
    }
    free(list->items);
}

static void read_data(case_data *data, const json_t *object) {
    read_arrays(&data->inputs, object, "inputs");
    read_arrays(&data->targets, object, "targets");
    read_arrays(&data->sample_weights, object, "sample_weights");
}

static void free_data(case_data *data) {
    free_arrays(&data->inputs);
    free_arrays(&data->targets);
    free_arrays(&data->sample_weights);
}

void read_record(case_file *file, const char *path) {
    json_error_t error;
    file->record = json_load_file(path, 0, &error);
    EXPECT(file->record != NULL, "%s: %s", path, error.text);
    read_data(&file->training, file->record);
    read_data(&file->validation, json_object_get(file->record, "validation"));
    read_arrays(&file->predictions, file->record, "predictions");
    read_arrays(&file->changes, file->record, "weights");
}

void open_case(case_file *file, berth_context *context, const char *folder, const char *name) {
    read_record(file, case_path(folder, name, ".json").text);
    file_path path = case_path(folder, name, ".keras");
    register_custom_objects(context);
    EXPECT_OK(context, berth_model_load(context, path.text, NULL, &file->model));
}

void close_case(case_file *file) {
    berth_model_destroy(file->model);
    json_decref(file->record);
    free_data(&file->training);
    free_data(&file->validation);
    free_arrays(&file->predictions);
    free_arrays(&file->changes);
    *file = (case_file){0};
}
