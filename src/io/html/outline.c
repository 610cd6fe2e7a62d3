/* Orders a model's calls into rows, gives their outputs lanes, and shares the ops among them. */
#include "io/html/outline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The values of one call of a model that are made so far, and the row that makes each. */
typedef struct {
    const char *path; /* NULL for the outermost. */
    struct binding {
        const berth_value *value;
        size_t row;
    } * bindings;
    size_t count;
} scope;

static const size_t no_row = SIZE_MAX;

static size_t row_of(const scope *within, const berth_value *value) {
    for (size_t i = within->count; i-- > 0;) {
        if (within->bindings[i].value == value) {
            return within->bindings[i].row;
        }
    }
    return no_row;
}

static void bind_value(scope *within, const berth_value *value, size_t row) {
    within->bindings[within->count++] = (struct binding){value, row};
}

static bool open_scope(scope *self, const berth_model *model, const char *path) {
    size_t values = berth_model_input_count(model);
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        const berth_call *call = NULL;
        for (size_t c = 0; (call = berth_layer_call(berth_model_layer(model, i), c)) != NULL; c++) {
            values += call->output_count;
        }
    }
    *self = (scope){path, calloc(values + 1, sizeof *self->bindings)};
    return self->bindings != NULL;
}

static char *join_path(const char *outer, const char *name) {
    size_t size = (outer == NULL ? 0 : strlen(outer) + 1) + strlen(name) + 1;
    char *path = malloc(size);
    if (path != NULL) {
        snprintf(path, size, "%s%s%s", outer == NULL ? "" : outer, outer == NULL ? "" : "/", name);
    }
    return path;
}

static size_t find_path(const outline *self, const char *path) {
    size_t row = 0;
    while (row < self->count && strcmp(self->rows[row].path, path) != 0) {
        row++;
    }
    return row;
}

static outline_row *add_row(outline *self, const char *outer, const char *name) {
    char *path = join_path(outer, name);
    if (path == NULL ||
        !bt_list_reserve(&self->rows, self->count, &self->capacity, sizeof *self->rows)) {
        free(path);
        return NULL;
    }
    self->rows[self->count] =
        (outline_row){path, .last_use = self->count, .repeat = find_path(self, path) < self->count};
    return &self->rows[self->count++];
}

static bool add_call(outline *self, scope *within, const berth_call *call) {
    outline_row *row = add_row(self, within->path, berth_layer_name(call->layer));
    if (row == NULL) {
        return false;
    }
    row->call = call;
    row->sources = calloc(call->input_count + 1, sizeof *row->sources);
    for (size_t i = 0; row->sources != NULL && i < call->input_count; i++) {
        row->sources[i] = row_of(within, call->inputs[i]);
        self->rows[row->sources[i]].last_use = self->count - 1;
    }
    bind_value(within, call->outputs[0], self->count - 1);
    return row->sources != NULL;
}

static bool add_calls(outline *self, scope *within, const berth_model *model);

static bool add_nested(outline *self, scope *outer, const berth_call *call) {
    const berth_model *model = berth_layer_model(call->layer);
    char *path = join_path(outer->path, berth_layer_name(call->layer));
    scope inner = {0};
    bool added = path != NULL && open_scope(&inner, model, path);
    for (size_t i = 0; added && i < berth_model_input_count(model); i++) {
        bind_value(&inner, berth_model_input_value(model, i), row_of(outer, call->inputs[i]));
    }
    added = added && add_calls(self, &inner, model);
    for (size_t i = 0; added && i < call->output_count; i++) {
        bind_value(outer, call->outputs[i], row_of(&inner, berth_model_output_value(model, i)));
    }
    free(inner.bindings);
    free(path);
    return added;
}

static bool is_due(const scope *within, const berth_call *call) {
    bool due = row_of(within, call->outputs[0]) == no_row;
    for (size_t i = 0; due && i < call->input_count; i++) {
        due = row_of(within, call->inputs[i]) != no_row;
    }
    return due;
}

/* Keras's order of layers is an order for their calls too, unless one is shared. */
static bool add_calls(outline *self, scope *within, const berth_model *model) {
    for (size_t bound = 0; bound != within->count;) {
        bound = within->count;
        for (size_t i = 0; i < berth_model_layer_count(model); i++) {
            const berth_layer *layer = berth_model_layer(model, i);
            const berth_call *call = NULL;
            for (size_t c = 0; (call = berth_layer_call(layer, c)) != NULL; c++) {
                if (is_due(within, call) &&
                    !(berth_layer_model(layer) != NULL ? add_nested : add_call)(self, within,
                                                                                call)) {
                    return false;
                }
            }
        }
    }
    return true;
}

/* Each row takes the leftmost lane that no output passes it in. */
static bool assign_lanes(outline *self) {
    size_t *busy_until = calloc(self->count + 1, sizeof *busy_until);
    if (busy_until == NULL) {
        return false;
    }
    for (size_t i = 0; i < self->count; i++) {
        outline_row *row = &self->rows[i];
        while (busy_until[row->lane] > i) {
            row->lane++;
        }
        busy_until[row->lane] = row->last_use;
        self->lane_count = row->lane < self->lane_count ? self->lane_count : row->lane + 1;
    }
    free(busy_until);
    return true;
}

static bool add_op(outline *self, const berth_op_cost *op) {
    size_t index = find_path(self, op->layer);
    outline_row *row = index < self->count ? &self->rows[index] : add_row(self, NULL, op->layer);
    if (row == NULL) {
        return false;
    }
    if (row->device == NULL || op->time.source < row->time.source) {
        row->time.source = op->time.source;
    }
    row->time.seconds += op->time.seconds;
    row->device = row->device != NULL ? row->device : op->device;
    row->divided |= strcmp(row->device, op->device) != 0;
    return true;
}

bool bt_outline_make(outline *self, const berth_model *model, const berth_op_cost *ops,
                     size_t op_count) {
    scope outermost;
    bool made = open_scope(&outermost, model, NULL);
    for (size_t i = 0; made && i < berth_model_input_count(model); i++) {
        made = add_call(self, &outermost, berth_value_call(berth_model_input_value(model, i)));
    }
    made = made && add_calls(self, &outermost, model) && assign_lanes(self);
    free(outermost.bindings);
    for (size_t i = 0; made && i < op_count; i++) {
        made = add_op(self, &ops[i]);
    }
    return made;
}

void bt_outline_free(outline *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->rows[i].path);
        free(self->rows[i].sources);
    }
    free(self->rows);
}

size_t bt_outline_find_tensor(const outline *self, const char *tensor) {
    size_t found = self->count;
    size_t longest = 0;
    for (size_t i = 0; i < self->count; i++) {
        size_t length = strlen(self->rows[i].path);
        if (length > longest && strncmp(tensor, self->rows[i].path, length) == 0 &&
            tensor[length] == '/') {
            found = i;
            longest = length;
        }
    }
    return found;
}
