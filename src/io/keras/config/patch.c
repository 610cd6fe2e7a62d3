/* Makes and applies the patch from the config that Keras is given to the one that Berth has. */
#include <stdlib.h>

#include "io/keras/config/describe.h"
#include "io/keras/config/portable.h"

static json_t *difference(json_t *from, json_t *to);

/* Takes over `patch`, and passes on a NULL. Either value may be missing. */
static json_t *note_change(json_t *patch, const char *key, json_t *from, json_t *to) {
    if (patch == NULL || json_equal(from, to)) {
        return patch;
    }
    if (json_object_set_new(patch, key, to == NULL ? json_null() : difference(from, to)) != 0) {
        json_decref(patch);
        return NULL;
    }
    return patch;
}

/* No list changes its length. */
static json_t *difference(json_t *from, json_t *to) {
    if ((!json_is_object(from) && !json_is_array(from)) || json_is_string(to)) {
        return json_incref(to);
    }
    json_t *patch = json_object();
    for (size_t i = 0; i < json_array_size(from); i++) {
        patch = note_change(patch, bt_io_format("%zu", i).text, json_array_get(from, i),
                            json_array_get(to, i));
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(from, key, value) {
        patch = note_change(patch, key, value, json_object_get(to, key));
    }
    json_object_foreach(to, key, value) {
        patch = json_object_get(from, key) == NULL ? note_change(patch, key, NULL, value) : patch;
    }
    return patch;
}

json_t *bt_keras_describe_patch(const berth_model *model) {
    json_t *exact = bt_keras_describe_exactly(model);
    json_t *portable = bt_keras_make_portable(json_deep_copy(exact));
    json_t *patch = portable == NULL ? NULL : difference(portable, exact);
    json_decref(portable);
    json_decref(exact);
    return patch;
}

static berth_status merge(loader *self, json_t *patch, json_t *target);

static berth_status merge_item(loader *self, json_t *target, const char *key, json_t *change) {
    char *end = NULL;
    size_t index = strtoul(key, &end, 10);
    bool is_list = json_is_array(target);
    json_t *old = is_list ? json_array_get(target, index) : json_object_get(target, key);
    if (is_list ? old == NULL || *end != '\0' : !json_is_object(target)) {
        return FAIL_DAMAGED(self, "Berth's record does not fit its config; was that edited?");
    }
    if (json_is_object(change) && old != NULL) {
        return merge(self, change, old);
    }
    if (json_is_null(change) && !is_list) {
        json_object_del(target, key);
        return BERTH_OK;
    }
    int failed =
        is_list ? json_array_set(target, index, change) : json_object_set(target, key, change);
    return failed ? FAIL_ALLOCATION(self) : BERTH_OK;
}

static berth_status merge(loader *self, json_t *patch, json_t *target) {
    const char *key = NULL;
    json_t *change = NULL;
    json_object_foreach(patch, key, change) {
        TRY(merge_item(self, target, key, change));
    }
    return BERTH_OK;
}

berth_status bt_keras_apply_patch(loader *self, json_t *patch, json_t *root) {
    return is_absent(patch) || json_is_object(patch)
               ? merge(self, patch, root)
               : FAIL_DAMAGED(self, "the patch in Berth's record is not an object");
}
