/* Writes each class's precision and recall, and the confusion matrix, as a table or as JSON. */
#include "cli/results/classes.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/common/table.h"

/* A wider matrix fits no terminal. */
enum { MOST_SHOWN = 20, LEADING_COLUMNS = 4 };

/* A stateful model would go on from where it was, and predict something else. */
void find_confusion(const session *shared, berth_dataset *data, const berth_confusion **confusion) {
    *confusion = NULL;
    berth_status status =
        berth_model_state_batch_size(shared->model) > 0
            ? BERTH_OK
            : berth_model_confusion(shared->model, data, shared->batch_size, confusion);
    if (status != BERTH_OK && status != BERTH_ERROR_UNSUPPORTED) {
        warn(shared, "there are no scores by class: %s", berth_error_message(shared->context));
    }
}

static const char *class_name(const berth_model *model, size_t number, short_text *room) {
    const berth_data_names *names = berth_model_data_names(model);
    snprintf(room->text, sizeof room->text, "%zu", number);
    return names != NULL && number < names->class_count ? names->classes[number] : room->text;
}

static void add_share(table *rows, double share) {
    if (isnan(share)) {
        table_add(rows, "-");
    } else {
        table_add(rows, "%.3f", share);
    }
}

outcome print_classes(const berth_model *model, const berth_confusion *confusion) {
    size_t count = confusion->class_count;
    size_t columns = count <= MOST_SHOWN ? count : 0;
    char alignment[LEADING_COLUMNS + MOST_SHOWN + 1] = "l";
    for (size_t c = 1; c < LEADING_COLUMNS + columns; c++) {
        alignment[c] = 'r';
    }
    short_text room;
    table rows = {.alignment = alignment};
    TABLE_ADD_ALL(&rows, "True class", "Precision", "Recall", "Samples");
    for (size_t guess = 0; guess < columns; guess++) {
        table_add(&rows, "as %s", class_name(model, guess, &room));
    }
    for (size_t truth = 0; truth < count; truth++) {
        table_add(&rows, "%s", class_name(model, truth, &room));
        add_share(&rows, confusion->precision[truth]);
        add_share(&rows, confusion->recall[truth]);
        table_add(&rows, "%" PRId64, confusion->support[truth]);
        for (size_t guess = 0; guess < columns; guess++) {
            table_add(&rows, "%" PRId64, confusion->counts[truth * count + guess]);
        }
    }
    putchar('\n');
    STEP(table_print(&rows));
    printf("Precision is the share of those taken for a class that are of it, and recall the share "
           "of a\nclass that was found. %s\n",
           columns > 0 ? "The \"as\" columns count what each class was taken for."
                       : "--json --per-class has the confusion matrix.");
    return EXIT_DONE;
}

json_t *add_classes(json_t *object, const berth_model *model, const berth_confusion *confusion) {
    size_t count = confusion->class_count;
    json_t *classes = json_array();
    json_t *matrix = json_array();
    for (size_t truth = 0; truth < count; truth++) {
        short_text room;
        classes = append_value(
            classes, json_pack("{so so so sI}", "name", text_value(class_name(model, truth, &room)),
                               "precision", number_value(confusion->precision[truth]), "recall",
                               number_value(confusion->recall[truth]), "samples",
                               (json_int_t)confusion->support[truth]));
        json_t *row = json_array();
        for (size_t guess = 0; guess < count; guess++) {
            row = append_value(row, json_integer(confusion->counts[truth * count + guess]));
        }
        matrix = append_value(matrix, row);
    }
    int failures = json_object_set_new(object, "per_class", classes);
    failures |= json_object_set_new(object, "confusion_matrix", matrix);
    if (failures != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}
