/* What a loader owns, and its list of refusals. */
#include "io/keras/loader.h"

#include <stdarg.h>
#include <stdlib.h>

typedef struct possession {
    struct possession *next;
    json_t *json;
    berth_config *config;
} possession;

void *bt_keras_allocate(loader *self, size_t count, size_t size) {
    void *memory = bt_region_alloc(&self->memory, count, size);
    self->exhausted |= memory == NULL;
    return memory;
}

static possession *possess(loader *self) {
    possession *made = bt_keras_allocate(self, 1, sizeof *made);
    if (made != NULL) {
        made->next = self->possessions;
        self->possessions = made;
    }
    return made;
}

json_t *bt_keras_own_json(loader *self, json_t *value) {
    possession *made = possess(self);
    if (made == NULL || value == NULL) {
        json_decref(value);
        self->exhausted = true;
        return NULL;
    }
    made->json = value;
    return value;
}

berth_config *bt_keras_own_config(loader *self, berth_config *config) {
    possession *made = possess(self);
    if (made == NULL) {
        berth_config_destroy(config);
        return NULL;
    }
    made->config = config;
    return config;
}

void bt_keras_release(loader *self) {
    for (const possession *owned = self->possessions; owned != NULL; owned = owned->next) {
        json_decref(owned->json);
        berth_config_destroy(owned->config);
    }
    bt_region_free(&self->memory);
    free(self->refusals.items);
    berth_model_destroy(self->model);
}

static void add_to_refusals(loader *self, const char *text) {
    size_t length = strlen(text);
    if (!bt_block_reserve(&self->refusals.items, &self->refusals.capacity,
                          self->refusals.count + length + 1)) {
        self->exhausted = true;
        return;
    }
    memcpy(self->refusals.items + self->refusals.count, text, length + 1);
    self->refusals.count += length;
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
        if (!self->excused) {
            snprintf(self->excuse.text, sizeof self->excuse.text, "%s", line);
        }
        self->excused = true;
        return;
    }
    if (self->refusal_count++ == 0) {
        add_to_refusals(self, self->path);
        add_to_refusals(self, ": the model uses what Berth does not support:");
    }
    add_to_refusals(self, "\n  ");
    add_to_refusals(self, line);
}

bool bt_keras_put_off(loader *self, refusal_line *lack, const char *remedy) {
    bool excused = self->excused;
    self->lenient = self->excused = false;
    if (excused && (lack == NULL || lack->text[0] == '\0')) {
        WARN(self, "%.600s; %s", self->excuse.text,
             lack == NULL ? remedy : "predictions do not need that");
    }
    if (excused && lack != NULL && lack->text[0] == '\0') {
        snprintf(lack->text, sizeof lack->text, "%.200s: %.600s; %s", self->path, self->excuse.text,
                 remedy);
    }
    return excused;
}

berth_status bt_keras_report_refusals(loader *self) {
    if (self->exhausted) {
        return FAIL_ALLOCATION(self);
    }
    return self->refusal_count == 0
               ? BERTH_OK
               : berth_context_fail(self->context, BERTH_ERROR_UNSUPPORTED, self->refusals.items);
}

berth_status bt_keras_blame_file(const loader *self, berth_status status) {
    if (status == BERTH_OK || status == BERTH_ERROR_MEMORY) {
        return status;
    }
    status = status == BERTH_ERROR_ARGUMENT ? BERTH_ERROR_DATA : status;
    return FAIL_AS(self, status, "%s", berth_error_message(self->context));
}
