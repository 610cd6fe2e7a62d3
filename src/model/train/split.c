/* Splits a data set for validation: its tail, as Keras does, or else the tail of each class. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "model/data/labels.h"
#include "model/train/fit.h"

/* How rarely shuffled samples may be taken for sorted ones. */
static const double false_alarms = 1e-4;

/* A callback's samples may be costly, so it is asked for all only if this many look sorted. */
enum { PROBED_SAMPLES = 1024 };

/* The classes of some evenly spaced samples. */
typedef struct {
    int64_t count;
    int64_t kept; /* Those that come before the tail. */
    int32_t *classes;
    int32_t class_count;
    int64_t *members; /* By class. */
    int64_t *held;    /* Those of them that are in the tail. */
} census;

static berth_status take_census(const fit_state *self, class_column source, int64_t kept,
                                int64_t stride, region *memory, census *found) {
    int64_t count = divide_up(sample_count(&source.data->samples), stride);
    *found = (census){count,
                      divide_up(kept, stride),
                      bt_region_alloc(memory, (size_t)count, sizeof(int32_t)),
                      source.class_count,
                      bt_region_alloc(memory, (size_t)source.class_count, sizeof(int64_t)),
                      bt_region_alloc(memory, (size_t)source.class_count, sizeof(int64_t))};
    if (found->classes == NULL || found->members == NULL || found->held == NULL) {
        return FAIL_MEMORY(&self->model->context->error);
    }
    TRY(bt_read_classes(source, stride, min_of(self->options.batch_size, count), found->classes));
    for (int64_t i = 0; i < count; i++) {
        found->members[found->classes[i]]++;
        found->held[found->classes[i]] += i >= found->kept;
    }
    return BERTH_OK;
}

/* Whether the class changes from one sample to the next at most half as often as when shuffled. */
static bool is_grouped(const census *found) {
    double expected = (double)found->count;
    for (int32_t c = 0; c < found->class_count; c++) {
        expected -= (double)found->members[c] * (double)found->members[c] / (double)found->count;
    }
    int64_t changes = 0;
    for (int64_t i = 1; i < found->count; i++) {
        changes += found->classes[i] != found->classes[i - 1];
    }
    return (double)changes <= expected / 2;
}

/* A part's term of Chernoff's bound: a shuffle is this uneven with a chance of exp(-their sum). */
static double surprise(double got, double due) {
    return got > 0 ? got * log(got / due) : 0;
}

/* The class that is most plainly out of proportion, or -1. A part must have under half its due of
 * it or over twice, and not by chance: the samples are grouped by class, or no shuffle would do it.
 */
static int32_t find_slighted_class(const census *found) {
    double most = is_grouped(found) ? 0 : log(2 * (double)found->class_count / false_alarms);
    double share = (double)(found->count - found->kept) / (double)found->count;
    int32_t slighted = -1;
    for (int32_t c = 0; share > 0 && c < found->class_count; c++) {
        double members = (double)found->members[c];
        double got[] = {(double)found->held[c], members - (double)found->held[c]};
        double due[] = {members * share, members * (1 - share)};
        bool is_uneven = false;
        for (size_t part = 0; part < COUNT_OF(got); part++) {
            is_uneven |= (got[part] < due[part] / 2 && due[part] - got[part] > 1) ||
                         (got[part] > due[part] * 2 && got[part] - due[part] > 2);
        }
        double unlikeliness = surprise(got[0], due[0]) + surprise(got[1], due[1]);
        if (is_uneven && unlikeliness > most) {
            most = unlikeliness;
            slighted = c;
        }
    }
    return slighted;
}

static berth_status split_each_class(fit_state *self, const berth_dataset *data, census *found,
                                     int64_t kept, region *memory) {
    int32_t *rows = bt_region_alloc(memory, (size_t)found->count, sizeof *rows);
    if (rows == NULL) {
        return FAIL_MEMORY(&self->model->context->error);
    }
    int64_t ends[] = {[TRAINING_PART] = kept, [VALIDATION_PART] = found->count};
    for (int64_t row = found->count; row-- > 0;) {
        rows[--ends[found->held[found->classes[row]]-- > 0 ? VALIDATION_PART : TRAINING_PART]] =
            (int32_t)row;
    }
    TRY(bt_dataset_select(data, data->name, rows, kept, &self->parts[TRAINING_PART]));
    return bt_dataset_select(data, "val_", rows + kept, found->count - kept,
                             &self->parts[VALIDATION_PART]);
}

static void tell_why(const berth_model *model, const census *found, int32_t slighted,
                     int64_t in_tail) {
    const berth_data_names *names = trainer_of(model)->data_names;
    short_text name = {""};
    if (names != NULL && (size_t)slighted < names->class_count) {
        bt_text_append(name.text, sizeof name.text, "\"%.100s\"", names->classes[slighted]);
    } else {
        bt_text_append(name.text, sizeof name.text, "%" PRId32, slighted);
    }
    bt_context_log(
        model->context, BERTH_LOG_WARNING,
        "the last %" PRId64 " of the %" PRId64 " samples have %" PRId64 " of the %" PRId64
        " of class %s, so the last share of each class is held out for validation "
        "instead",
        found->count - found->kept, found->count, in_tail, found->members[slighted], name.text);
}

/* Makes the parts only if the tail misrepresents these classes. */
static berth_status try_classes(fit_state *self, class_column source, int64_t kept,
                                region *memory) {
    const berth_dataset *data = source.data;
    int64_t stride =
        data->tables == NULL ? divide_up(sample_count(&data->samples), PROBED_SAMPLES) : 1;
    census found;
    TRY(take_census(self, source, kept, stride, memory, &found));
    if (stride > 1 && find_slighted_class(&found) >= 0) {
        TRY(take_census(self, source, kept, 1, memory, &found));
    }
    int32_t slighted = find_slighted_class(&found);
    if (slighted < 0) {
        return BERTH_OK;
    }
    int64_t in_tail = found.held[slighted];
    int64_t held =
        bt_apportion(found.members, found.class_count, found.count - found.kept, found.held);
    if (held == 0) {
        return BERTH_OK;
    }
    tell_why(self->model, &found, slighted, in_tail);
    return split_each_class(self, data, &found, found.count - held, memory);
}

berth_status bt_fit_split(fit_state *self, const berth_dataset *data) {
    berth_model *model = self->model;
    int64_t rows = sample_count(&data->samples);
    int64_t kept = (int64_t)floor((double)rows * (1 - self->options.validation_split));
    if (kept < 1 || kept == rows) {
        return FAIL_ARGUMENT(&model->context->error,
                             "a validation split of %g of %" PRId64
                             " samples leaves one part empty",
                             self->options.validation_split, rows);
    }
    TRY(bt_job_check_data(
        &(model_job){model, {STEP_TRAIN, .batch_size = self->options.batch_size}, data}));
    /* A bookmark of format 1, which has no fingerprint, is of a fit that held out the tail. */
    const berth_bookmark *earlier = self->options.resume ? berth_model_bookmark(model) : NULL;
    bool keeps_tail = earlier != NULL && earlier->fingerprint == 0;
    for (size_t o = 0, target = 0; !keeps_tail && o < model->outputs.count; o++) {
        class_column source = {0};
        if (trainer_of(model)->scores.outputs[o].scored) {
            source = bt_find_classes(model, data, o, target++);
        }
        region memory = {0};
        berth_status status =
            source.class_count > 0 ? try_classes(self, source, kept, &memory) : BERTH_OK;
        bt_region_free(&memory);
        if (status != BERTH_OK || self->parts[TRAINING_PART] != NULL) {
            return status;
        }
    }
    TRY(bt_dataset_slice(data, data->name, 0, kept, &self->parts[TRAINING_PART]));
    return bt_dataset_slice(data, "val_", kept, rows - kept, &self->parts[VALIDATION_PART]);
}
