/* Tells marks for missing values, truth values and the like from other text. */
#include "io/csv/words.h"

#include <math.h>
#include <string.h>

static bool is_among(const char *text, const char *const *words, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        found = bt_same_in_any_case(text, words[i]);
    }
    return found;
}

/* Na is sodium, and Nan a name. */
bool bt_marks_gap(const char *text) {
    static const char *const marks[] = {"NA",  "N/A",  "n/a",  "#N/A", "<NA>", "NaN",
                                        "nan", "NULL", "null", "\\N",  "?"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(marks) && !found; i++) {
        found = strcmp(text, marks[i]) == 0;
    }
    return found;
}

bool bt_marks_missing_input(const berth_data_options *options, const char *text) {
    static const char *const marks[] = {"na",   "n/a",  "n.a.",    "#na", "nan", "-nan", "nat",
                                        "null", "none", "missing", "-",   "--",  "."};
    return bt_marks_gap(text) || is_among(text, marks, COUNT_OF(marks)) ||
           bt_is_own_mark(options, text);
}

bool bt_is_own_mark(const berth_data_options *options, const char *text) {
    return is_among(text, options->missing, options->missing_count);
}

int bt_truth_of(const char *text) {
    return bt_same_in_any_case(text, "true") ? 1 : (bt_same_in_any_case(text, "false") ? 0 : -1);
}

const char *bt_unit_of(const char *text) {
    size_t length = strspn(text, "0123456789.,-");
    return length > 0 && strpbrk(text + length, "0123456789") == NULL ? text + length : NULL;
}

bool bt_is_name_of_id(const char *name) {
    static const char *const names[] = {"id",  "no",       "no.",       "index",
                                        "row", "rownames", "rownumber", "instant"};
    size_t length = strlen(name);
    const char *end = name + (length > 2 ? length - 2 : 0);
    return is_among(name, names, COUNT_OF(names)) || strcmp(end, "Id") == 0 ||
           strcmp(end, "ID") == 0 ||
           (length > 2 && strcmp(end, "id") == 0 && strchr("_ .-", end[-1]) != NULL);
}

short_text bt_name_of_number(float value) {
    bool is_whole = value == floorf(value) && fabsf(value) < 1e15F;
    return bt_io_format(is_whole ? "%.0f" : "%.7g", (double)value + 0.0);
}
