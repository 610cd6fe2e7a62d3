/* Describes the samples, the targets and the validation data, in a line each. */
#include "cli/training/briefing.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum { LINE_BYTES = 1024, MOST_NAMED = 10 };

#define APPEND(line, ...) bt_text_append(line, LINE_BYTES, __VA_ARGS__)

static void describe_columns(const berth_data_names *names, int64_t width, char *line) {
    static const char *const words[] = {"of numbers", "of dates", "of categories", "left out"};
    size_t counts[COUNT_OF(words)] = {0};
    for (size_t i = 0; i < names->encoding_count; i++) {
        counts[names->encodings[i].kind]++;
    }
    const char *joint = "rows; columns: ";
    for (size_t kind = 0; kind < COUNT_OF(words); kind++) {
        if (counts[kind] > 0) {
            APPEND(line, "%s%zu %s", joint, counts[kind], words[kind]);
            joint = ", ";
        }
    }
    APPEND(line, "; %" PRId64 " input%s in all", width, width == 1 ? "" : "s");
}

static void print_samples(const data_source *data) {
    char line[LINE_BYTES] = "";
    const berth_array *x = data->x.arrays;
    APPEND(line, "%" PRId64 " ", berth_dataset_size(data->training));
    if (data->x.count == 1 && data->x.origin->names->encoding_count > 0) {
        describe_columns(data->x.origin->names, sample_width(x), line);
    } else {
        APPEND(line, "%s", data->x.origin->sample_files != NULL ? "images" : "samples");
        for (size_t i = 0; i < data->x.count && i < MOST_NAMED; i++) {
            APPEND(line, "%s%s", i == 0 ? " of " : " and ", x[i].shape.rank < 2 ? "1" : "");
            for (int64_t axis = 1; axis < x[i].shape.rank; axis++) {
                APPEND(line, "%s%" PRId64, axis > 1 ? "x" : "", x[i].shape.dims[axis]);
            }
        }
    }
    print_fact("Data:", "%s%s", line,
               x->data == NULL ? ", read from their files for each batch" : "");
}

static void print_targets(const berth_data_names *names, const course *plan) {
    char line[LINE_BYTES] = "";
    size_t count = plan->class_count > 0 ? plan->class_count : names->target_count;
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        APPEND(line, "%s", i > 0 ? ", " : "");
        if (plan->class_count == 0) {
            APPEND(line, "%.60s", names->targets[i]);
        } else if (i < names->class_count) {
            APPEND(line, "%.60s (%" PRId64 ")", names->classes[i], plan->class_sizes[i]);
        } else {
            APPEND(line, "%zu (%" PRId64 ")", i, plan->class_sizes[i]);
        }
    }
    if (count > MOST_NAMED) {
        APPEND(line, " and %zu more", count - MOST_NAMED);
    }
    if (count > 0) {
        print_fact(plan->class_count > 0 ? "Classes:" : "Targets:", "%s", line);
    }
}

void print_briefing(const data_source *data, const course *plan) {
    print_samples(data);
    print_targets(&data->names, plan);
    if (plan->validation != NULL) {
        print_fact("Validation:", "%" PRId64 " %s", berth_dataset_size(plan->validation),
                   plan->parts[1] != NULL ? "of those, held out at random" : "other samples");
    } else if (plan->validation_split > 0) {
        print_fact("Validation:", "the last %.3g%% of those", 100 * plan->validation_split);
    }
    fflush(stdout);
}
