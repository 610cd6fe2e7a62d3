/* Helpers over Jansson for the programs' --json output. */
#include "cli/common/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough to tell any two floats apart, so that runs can be compared bit for bit. */
enum { SIGNIFICANT_DIGITS = 10 };

json_t *text_value(const char *text) {
    json_t *value = json_string(text);
    char *plain = value == NULL ? bt_text_copy(text) : NULL;
    if (plain != NULL) {
        for (char *byte = plain; *byte != '\0'; byte++) {
            *byte = (char)((unsigned char)*byte < 0x80 ? *byte : '?');
        }
        value = json_string(plain);
        free(plain);
    }
    return value;
}

json_t *optional_text(const char *text) {
    return text == NULL ? json_null() : text_value(text);
}

json_t *number_value(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *append_value(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

json_t *shape_value(berth_shape shape) {
    json_t *sizes = json_array();
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        sizes = append_value(sizes, json_integer(shape.dims[axis]));
    }
    return sizes;
}

json_t *scores_value(const berth_scores *scores) {
    json_t *object = json_object();
    for (size_t i = 0; i < scores->count; i++) {
        json_t *key = text_value(scores->names[i]);
        if (json_object_set_new(object, json_string_value(key), number_value(scores->values[i])) !=
            0) {
            json_decref(object);
            object = NULL;
        }
        json_decref(key);
    }
    return object;
}

json_t *devices_value(const berth_device_info *const *list, size_t count) {
    json_t *devices = json_array();
    for (size_t i = 0; i < count; i++) {
        const berth_device_info *info = list[i];
        devices = append_value(
            devices,
            json_pack("{ss so ss so sI si ss ss so}", "id", info->id, "name",
                      text_value(info->name), "kind", berth_device_kind_name(info->kind), "driver",
                      text_value(info->driver), "memory_bytes", (json_int_t)info->memory_bytes,
                      "threads", (int)info->threads, "card", info->card, "self_test",
                      info->self_test, "workarounds", text_value(info->workarounds)));
    }
    return devices;
}

outcome print_document(json_t *document) {
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    json_decref(document);
    if (text == NULL) {
        return FAILED("out of memory");
    }
    puts(text);
    free(text);
    return EXIT_DONE;
}
