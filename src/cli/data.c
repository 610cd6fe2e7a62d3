/* Loads the files that the flags name, and makes data sets of them. */
#include "cli/data.h"

static outcome check_flags(const data_source *self, model_use use) {
    bool has_x = self->x.paths.count > 0;
    bool has_y = self->y.paths.count > 0;
    if (use == USE_PREDICT) {
        return has_x ? EXIT_DONE : BAD_INPUT("name the samples: --x FILE");
    }
    if (self->folder != NULL && (has_x || has_y)) {
        return BAD_INPUT("give either --data, or --x and --y, but not both");
    }
    bool optional = use == USE_DESCRIBE && (has_x || !has_y);
    if (self->folder == NULL && !(has_x && has_y) && !optional) {
        return BAD_INPUT("name the data: --data FOLDER, or both --x FILE and --y FILE");
    }
    if ((self->val_x.paths.count == 0) != (self->val_y.paths.count == 0)) {
        return BAD_INPUT("--val-x and --val-y go together");
    }
    if (self->validation_split <= 0 || self->validation_split >= 1) {
        return BAD_INPUT("--validation-split must be between 0 and 1, not %g",
                         self->validation_split);
    }
    return EXIT_DONE;
}

/* The folder's array, which may be NULL, serves unless the flag names files. */
static outcome load_list(berth_context *context, array_list *list, const berth_array *from_folder) {
    for (size_t i = 0; i < list->paths.count; i++) {
        STEP(check(context, berth_array_load(context, list->paths.items[i], &list->loaded[i])));
        list->arrays[list->count++] = *list->loaded[i];
    }
    if (list->count == 0 && from_folder != NULL) {
        list->arrays[list->count++] = *from_folder;
    }
    return EXIT_DONE;
}

static outcome load_files(data_source *self, berth_context *context) {
    const berth_data_files *folder = &(const berth_data_files){0};
    if (self->folder != NULL) {
        STEP(check(context, berth_data_files_load(context, self->folder, &self->from_folder)));
        folder = self->from_folder;
    }
    STEP(load_list(context, &self->x, folder->x));
    STEP(load_list(context, &self->y, folder->y));
    STEP(load_list(context, &self->val_x, folder->test_x));
    STEP(load_list(context, &self->val_y, folder->test_y));
    if (self->val_x.count > 0 && !isnan(self->validation_split)) {
        return BAD_INPUT(
            "--validation-split cannot be used with data that has its own validation set");
    }
    return EXIT_DONE;
}

berth_samples samples_of(const array_list *x, const array_list *y) {
    berth_samples samples = berth_samples_defaults();
    samples.input_count = x->count;
    samples.inputs = x->arrays;
    samples.target_count = y->count;
    samples.targets = y->arrays;
    return samples;
}

static outcome make_dataset(berth_context *context, const char *name, const array_list *x,
                            const array_list *y, berth_dataset **dataset) {
    berth_samples samples = samples_of(x, y);
    return y->count == 0
               ? EXIT_DONE
               : check(context, berth_dataset_create_from(context, name, &samples, dataset));
}

static void suggest_shapes(const array_list *x, session *shared) {
    for (size_t i = 0; i < x->count; i++) {
        const berth_shape *whole = &x->arrays[i].shape;
        berth_shape *sample = &shared->input_shapes[shared->input_shape_count++];
        *sample = (berth_shape){0};
        for (int64_t axis = 1; axis < whole->rank; axis++) {
            sample->dims[sample->rank++] = whole->dims[axis];
        }
    }
}

outcome open_with_data(data_source *self, session *shared, model_use use) {
    STEP(open_session(shared));
    STEP(check_flags(self, use));
    berth_context *context = shared->context;
    STEP(load_files(self, context));
    if (shared->input_shape_count == 0) {
        suggest_shapes(&self->x, shared);
    }
    STEP(open_model(shared, use));
    if (!isnan(self->scale)) {
        STEP(check(context,
                   berth_model_set_input_scale(shared->model, BERTH_EVERY_INPUT, self->scale)));
    }
    STEP(make_dataset(context, NULL, &self->x, &self->y, &self->training));
    return make_dataset(context, "val_", &self->val_x, &self->val_y, &self->validation);
}

void close_data(data_source *self) {
    berth_dataset_destroy(self->training);
    berth_dataset_destroy(self->validation);
    berth_data_files_destroy(self->from_folder);
    array_list *lists[] = {&self->x, &self->y, &self->val_x, &self->val_y};
    for (size_t l = 0; l < COUNT_OF(lists); l++) {
        for (size_t i = 0; i < lists[l]->paths.count; i++) {
            berth_array_destroy(lists[l]->loaded[i]);
        }
    }
}
