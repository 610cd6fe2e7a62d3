/* What a loader owns, and its list of refusals. */
#include "io/keras/loader.h"

#include <stdarg.h>
#include <stdlib.h>

typedef struct possession {
    struct possession *next;
    json_t *json;
    berth_config *config;
    max_align_t memory[];
} possession;

static possession *possess(loader *self, size_t count, size_t size) {
    bool fits = count <= (SIZE_MAX - sizeof(possession)) / size;
    possession *made = fits ? calloc(1, sizeof *made + count * size) : NULL;
    if (made == NULL) {
        self->exhausted = true;
        return NULL;
    }
    made->next = self->possessions;
    self->possessions = made;
    return made;
}

void *bt_keras_allocate(loader *self, size_t count, size_t size) {
    possession *made = possess(self, count, size);
    return made == NULL ? NULL : made->memory;
}

json_t *bt_keras_own_json(loader *self, json_t *value) {
    possession *made = possess(self, 0, 1);
    if (made == NULL || value == NULL) {
        json_decref(value);
        self->exhausted = true;
        return NULL;
    }
    made->json = value;
    return value;
}

berth_config *bt_keras_own_config(loader *self, berth_config *config) {
    possession *made = possess(self, 0, 1);
    if (made == NULL) {
        berth_config_destroy(config);
        return NULL;
    }
    made->config = config;
    return config;
}

void bt_keras_release(loader *self) {
    while (self->possessions != NULL) {
        possession *newest = self->possessions;
        self->possessions = newest->next;
        json_decref(newest->json);
        berth_config_destroy(newest->config);
        free(newest);
    }
    if (self->refusals != NULL) {
        fclose(self->refusals);
    }
    free(self->refusal_text);
    berth_model_destroy(self->model);
}

void bt_keras_refuse(loader *self, const char *format, ...) {
    char line[1024];
    int length = snprintf(line, sizeof line, "%s: ", self->subject.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);
    bt_io_make_printable(line);
    /* A config tells that memory ran out only in the words of its mistake. */
    self->exhausted |= strstr(line, ": out of host memory") != NULL;
    if (self->lenient) {
        self->excused = true;
        return;
    }
    if (self->refusal_count++ == 0) {
        self->refusals = open_memstream(&self->refusal_text, &self->refusal_bytes);
        if (self->refusals != NULL) {
            fprintf(self->refusals, "%s: the model uses what Berth does not support:", self->path);
        }
    }
    self->exhausted |= self->refusals == NULL || fprintf(self->refusals, "\n  %s", line) < 0;
}

berth_status bt_keras_report_refusals(loader *self) {
    if (self->exhausted || (self->refusals != NULL && fflush(self->refusals) != 0)) {
        return FAIL_MEMORY(self);
    }
    return self->refusal_count == 0
               ? BERTH_OK
               : berth_context_fail(self->context, BERTH_ERROR_UNSUPPORTED, self->refusal_text);
}

berth_status bt_keras_blame_file(const loader *self, berth_status status) {
    if (status == BERTH_OK || status == BERTH_ERROR_MEMORY) {
        return status;
    }
    status = status == BERTH_ERROR_ARGUMENT ? BERTH_ERROR_DATA : status;
    return FAIL_AS(self, status, "%s", berth_error_message(self->context));
}
