/* Checks that a model can take a table's columns as they were encoded, and says why it cannot. */
#include "base/text.h"
#include "cli/data/data.h"

enum { MOST_LISTED = 40, MESSAGE_BYTES = 8192 };

static short_text column_name(const berth_data_names *names, size_t input) {
    short_text name = {""};
    if (input < names->input_count) {
        bt_text_append(name.text, sizeof name.text, "\"%.60s\"", names->inputs[input]);
    } else {
        bt_text_append(name.text, sizeof name.text, "input %zu", input + 1);
    }
    return name;
}

static bool is_plain(const berth_column_encoding *column) {
    return column->kind == BERTH_COLUMN_NUMBER && !column->has_indicator;
}

static void describe_column(const berth_data_names *names, size_t input, char *text) {
    static const char *const kinds[] = {"a number", "a date", "one for each category",
                                        "it is left out"};
    const berth_column_encoding *column = &names->encodings[input];
    bt_text_append(text, MESSAGE_BYTES, "\n  %3zu from %s: %s%s", berth_column_width(column),
                   column_name(names, input).text, kinds[column->kind],
                   column->has_indicator ? ", and one for whether the cell is missing" : "");
}

/* A wide table's plain columns are only counted. */
static outcome explain_width(const berth_data_names *names, int64_t wanted, size_t given) {
    char text[MESSAGE_BYTES] = "";
    size_t rest = given;
    for (size_t i = 0, listed = 0; i < names->encoding_count && listed < MOST_LISTED; i++) {
        if (names->encoding_count <= MOST_LISTED || !is_plain(&names->encodings[i])) {
            describe_column(names, i, text);
            rest -= berth_column_width(&names->encodings[i]);
            listed++;
        }
    }
    if (rest > 0) {
        bt_text_append(text, sizeof text, "\n  %3zu from %s", rest,
                       rest == given ? "as many columns of numbers" : "the other columns");
    }
    return BAD_INPUT("the model takes %lld numbers for a sample, but the table gives %zu; change "
                     "the model's input, leave columns out with --ignore, or have berth train mlp "
                     "make a model that fits. They are:%s",
                     (long long)wanted, given, text);
}

/* Categories and fills that were found in new data would not be those that the model learned. */
static outcome refuse_new_encodings(const berth_data_names *names) {
    for (size_t i = 0; i < names->encoding_count; i++) {
        const berth_column_encoding *column = &names->encodings[i];
        if (column->kind == BERTH_COLUMN_CATEGORY || column->has_indicator) {
            return BAD_INPUT("the column %s has %s, and the model has no record of how its "
                             "training data was encoded; "
                             "give it numbers alone, or leave the column out with --ignore",
                             column_name(names, i).text,
                             column->kind == BERTH_COLUMN_CATEGORY ? "text" : "missing cells");
        }
    }
    return EXIT_DONE;
}

outcome check_table_inputs(const data_source *self, const session *shared, model_use use) {
    const berth_data_names *known =
        self->table.new_names ? NULL : berth_model_data_names(shared->model);
    bool has_record = known != NULL && known->encoding_count + known->input_count > 0;
    bool has_one_input = berth_model_input_count(shared->model) == 1;
    for (size_t i = 0; i < self->x.count; i++) {
        const berth_data_names *names = (i == 0 ? self->x.origin : self->x.loaded[i])->names;
        bool is_judged = use <= USE_EVALUATE && !shared->untrained && !has_record;
        STEP(is_judged ? refuse_new_encodings(names) : EXIT_DONE);
        int64_t wanted = berth_shape_count(berth_model_input_shape(shared->model, 0));
        if (has_one_input && names->encoding_count > 0 && wanted > 0 &&
            wanted != sample_width(&self->x.arrays[i])) {
            return explain_width(names, wanted, (size_t)sample_width(&self->x.arrays[i]));
        }
    }
    return EXIT_DONE;
}
