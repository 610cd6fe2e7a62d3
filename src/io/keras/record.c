/* Writes and reads Berth's record. Whole numbers of 64 bits are text, since many readers of JSON
 * would round them; and a float is its bits, since JSON has no NaN. */
#include "io/keras/record.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/keras/config/describe.h"
#include "io/keras/config/portable.h"
#include "io/keras/formats.h"

/* Where format 1 has the record. */
#define FORMAT_1_ENTRY "berth.json"

#define BOOKMARK_FIELDS "s:I, s:I, s:I, s:I, s:b, s:I, s:I, s:s"

static json_t *describe_texts(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = append(list, json_string(texts[i]));
    }
    return list;
}

static const char *const kind_words[] = {"number", "date", "category", "unused"};
static const char *const order_words[] = {"open", "day_first", "month_first"};

static json_t *describe_encodings(const berth_data_names *names) {
    json_t *list = json_array();
    for (size_t i = 0; i < names->encoding_count; i++) {
        const berth_column_encoding *own = &names->encodings[i];
        list = append(list,
                      json_pack("{s:s, s:s, s:o, s:o, s:b}", "kind", kind_words[own->kind],
                                "date_order", order_words[own->date_order], "fill",
                                isnan(own->fill) ? json_null() : json_real(own->fill), "categories",
                                describe_texts(own->categories, own->category_count), "indicator",
                                (int)own->has_indicator));
    }
    return list;
}

static json_t *describe_names(const berth_data_names *names) {
    if (names == NULL) {
        return json_null();
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "missing",
                     describe_texts(names->missing, names->missing_count), "encodings",
                     describe_encodings(names), "inputs",
                     describe_texts(names->inputs, names->input_count), "targets",
                     describe_texts(names->targets, names->target_count), "classes",
                     describe_texts(names->classes, names->class_count));
}

static json_t *describe_bookmark(const berth_bookmark *mark) {
    if (mark == NULL) {
        return json_null();
    }
    json_t *totals = json_array();
    for (size_t i = 0; i < mark->total_count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &mark->totals[i], sizeof bits);
        totals = append(totals, json_integer(bits));
    }
    return json_pack(
        "{" BOOKMARK_FIELDS ", s:s?, s:o, s:s}", "epochs", (json_int_t)mark->epochs, "epoch_steps",
        (json_int_t)mark->epoch_steps, "samples", (json_int_t)mark->samples, "batch_size",
        (json_int_t)mark->batch_size, "shuffle", (int)mark->shuffle, "micro_batch_size",
        (json_int_t)mark->micro_batch_size, "threads", (json_int_t)mark->threads, "kernels",
        bt_io_format("%" PRIu64, mark->kernels).text, "device", mark->device, "totals", totals,
        "fingerprint", bt_io_format("%" PRIu64, mark->fingerprint).text);
}

/* A model that was trained without a scale has the scale 1. Only format 1 leaves that unknown. */
static json_t *describe_scales(const berth_model *model) {
    const berth_bookmark *mark = berth_model_bookmark(model);
    bool is_known = mark != NULL && mark->fingerprint != 0;
    json_t *list = json_array();
    for (size_t i = 0; i < berth_model_input_count(model); i++) {
        double scale = berth_model_input_scale(model, i);
        list =
            append(list, scale != 0 || is_known ? json_real(scale != 0 ? scale : 1) : json_null());
    }
    return list;
}

json_t *bt_record_describe(const berth_model *model, const berth_position *position) {
    return json_pack("{s:i, s:s, s:{s:s, s:I, s:I}, s:o, s:o, s:o, s:o}", "format", FORMAT_VERSION,
                     "berth_version", BERTH_VERSION, "position", "seed",
                     bt_io_format("%" PRIu64, position->seed).text, "random_steps",
                     (json_int_t)position->random_steps, "epochs", (json_int_t)position->epochs,
                     "bookmark", describe_bookmark(berth_model_bookmark(model)), "names",
                     describe_names(berth_model_data_names(model)), "input_scales",
                     describe_scales(model), "config_patch", bt_keras_describe_patch(model));
}

static bool parse_unsigned(const char *text, uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 && end != text && *end == '\0';
}

static bool read_position(json_t *record, berth_position *position) {
    const char *seed = "";
    json_int_t random_steps = 0;
    json_int_t epochs = 0;
    bool found = json_unpack(record, "{s:{s:s, s:I, s:I}}", "position", "seed", &seed,
                             "random_steps", &random_steps, "epochs", &epochs) == 0;
    *position = (berth_position){sizeof *position, 0, random_steps, epochs};
    return found && parse_unsigned(seed, &position->seed);
}

static berth_status check_format(const loader *self, json_t *record) {
    json_int_t version = json_integer_value(json_object_get(record, "format"));
    if (version > FORMAT_VERSION) {
        return FAIL_AS(self, BERTH_ERROR_UNSUPPORTED,
                       "it has format %" PRId64 " from a later Berth, and Berth %s "
                       "reads up to format %d; use a newer Berth",
                       (int64_t)version, BERTH_VERSION, FORMAT_VERSION);
    }
    berth_position position;
    return version >= 1 && read_position(record, &position)
               ? BERTH_OK
               : FAIL_DAMAGED(self, "Berth's record lacks a format or a position");
}

berth_status bt_record_find(loader *self, archive *zip, json_t *metadata, json_t **record) {
    *record = json_object_get(metadata, RECORD_KEY);
    if (*record == NULL && bt_archive_has(zip, FORMAT_1_ENTRY)) {
        TRY(bt_keras_read_entry(self, zip, FORMAT_1_ENTRY, record));
    }
    return *record != NULL ? check_format(self, *record) : BERTH_OK;
}

static berth_status read_texts(loader *self, const json_t *names, const char *key,
                               const char *const **texts, size_t *count) {
    const json_t *list = json_object_get(names, key);
    *count = json_array_size(list);
    const char **items = bt_keras_allocate(self, *count + 1, sizeof *items);
    if (items == NULL) {
        return FAIL_ALLOCATION(self);
    }
    bool valid = json_is_array(list);
    for (size_t i = 0; valid && i < *count; i++) {
        items[i] = json_string_value(json_array_get(list, i));
        valid = items[i] != NULL;
    }
    *texts = items;
    return valid ? BERTH_OK
                 : FAIL_DAMAGED(self, "the %s in Berth's record are not a list of names", key);
}

/* Its place, or `count`, which the model refuses. */
static int find_word(const json_t *value, const char *const *words, int count) {
    int place = 0;
    while (place < count &&
           !(json_is_string(value) && strcmp(json_string_value(value), words[place]) == 0)) {
        place++;
    }
    return place;
}

static berth_status read_encodings(loader *self, const json_t *list, berth_data_names *names) {
    berth_column_encoding *found =
        bt_keras_allocate(self, json_array_size(list) + 1, sizeof *found);
    if (found == NULL) {
        return FAIL_ALLOCATION(self);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const json_t *fill = json_object_get(item, "fill");
        found[i] = (berth_column_encoding){
            (berth_column_kind)find_word(json_object_get(item, "kind"), kind_words,
                                         COUNT_OF(kind_words)),
            (berth_date_order)find_word(json_object_get(item, "date_order"), order_words,
                                        COUNT_OF(order_words)),
            json_is_number(fill) ? json_number_value(fill) : (double)NAN,
            .has_indicator = json_is_true(json_object_get(item, "indicator"))};
        TRY(read_texts(self, item, "categories", &found[i].categories, &found[i].category_count));
    }
    names->encodings = found;
    names->encoding_count = json_array_size(list);
    return BERTH_OK;
}

static berth_status apply_names(loader *self, const json_t *value) {
    berth_data_names names = berth_data_names_defaults();
    TRY(read_texts(self, value, "inputs", &names.inputs, &names.input_count));
    TRY(read_texts(self, value, "targets", &names.targets, &names.target_count));
    TRY(read_encodings(self, json_object_get(value, "encodings"), &names));
    TRY(json_object_get(value, "missing") != NULL
            ? read_texts(self, value, "missing", &names.missing, &names.missing_count)
            : BERTH_OK);
    TRY(read_texts(self, value, "classes", &names.classes, &names.class_count));
    return bt_keras_blame_file(self, berth_model_set_data_names(self->model, &names));
}

static berth_status apply_scales(loader *self, const json_t *list) {
    bool valid = json_array_size(list) == berth_model_input_count(self->model);
    for (size_t i = 0; valid && i < json_array_size(list); i++) {
        const json_t *scale = json_array_get(list, i);
        valid = json_is_null(scale) ||
                berth_model_set_input_scale(self->model, i, json_number_value(scale)) == BERTH_OK;
    }
    return valid ? BERTH_OK
                 : FAIL_DAMAGED(self, "the input scales in Berth's record do not fit the model");
}

berth_status bt_record_apply_data(loader *self, const json_t *record) {
    const json_t *names = json_object_get(record, "names");
    const json_t *scales = json_object_get(record, "input_scales");
    TRY(is_absent(names) ? BERTH_OK : apply_names(self, names));
    return is_absent(scales) ? BERTH_OK : apply_scales(self, scales);
}

static bool read_totals(const json_t *list, float *totals) {
    bool valid = json_is_array(list);
    for (size_t i = 0; valid && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        uint32_t bits = (uint32_t)json_integer_value(item);
        valid = json_is_integer(item) && json_integer_value(item) == bits;
        memcpy(&totals[i], &bits, sizeof bits);
    }
    return valid;
}

static berth_status apply_bookmark(loader *self, json_t *value) {
    const json_t *list = json_object_get(value, "totals");
    float *totals = bt_keras_allocate(self, json_array_size(list) + 1, sizeof *totals);
    if (totals == NULL) {
        return FAIL_ALLOCATION(self);
    }
    json_int_t counts[6] = {0};
    int shuffle = 0;
    const char *kernels = "";
    const char *fingerprint = "0";
    bool valid =
        json_unpack(value, "{" BOOKMARK_FIELDS ", s?s}", "epochs", &counts[0], "epoch_steps",
                    &counts[1], "samples", &counts[2], "batch_size", &counts[3], "shuffle",
                    &shuffle, "micro_batch_size", &counts[4], "threads", &counts[5], "kernels",
                    &kernels, "fingerprint", &fingerprint) == 0;
    berth_bookmark mark = {sizeof mark,
                           counts[0],
                           counts[1],
                           counts[2],
                           counts[3],
                           shuffle != 0,
                           counts[4],
                           json_string_value(json_object_get(value, "device")),
                           counts[5],
                           0,
                           json_array_size(list),
                           totals};
    if (!valid || !parse_unsigned(kernels, &mark.kernels) ||
        !parse_unsigned(fingerprint, &mark.fingerprint) || !read_totals(list, totals)) {
        return FAIL_DAMAGED(self, "the bookmark in Berth's record cannot be read");
    }
    return bt_keras_blame_file(self, berth_model_set_bookmark(self->model, &mark));
}

berth_status bt_record_apply(loader *self, json_t *record) {
    berth_position position;
    read_position(record, &position);
    TRY(bt_keras_blame_file(self, berth_model_set_position(self->model, &position)));
    TRY(bt_record_apply_data(self, record));
    json_t *bookmark = json_object_get(record, "bookmark");
    /* Without the optimizer's state there is no going on. */
    return !is_absent(bookmark) && self->options.optimizer ? apply_bookmark(self, bookmark)
                                                           : BERTH_OK;
}
