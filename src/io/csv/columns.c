/* Decides which of a table's columns are inputs, which are targets, and which are left out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/table.h"
#include "io/csv/words.h"

#define FAIL_CHOICE(self, ...) FAIL_AS(self, BERTH_ERROR_ARGUMENT, __VA_ARGS__)

/* What a list of columns in the options does to each. The first are the roles. */
enum { MARK_CATEGORY = ROLE_TARGET + 1, MARK_NUMBER, MARK_KEPT };

/* A longer list is searched only for the very text, which takes no time. */
enum { MOST_SEARCHED_IN_ANY_CASE = 2000 };

int64_t bt_find_in_any_case(text_list *texts, const char *text) {
    int64_t found = bt_texts_find(texts, text);
    if (found != TEXT_MISSING || texts->count > MOST_SEARCHED_IN_ANY_CASE) {
        return found;
    }
    size_t matches = 0;
    for (size_t i = 0; i < texts->count; i++) {
        if (bt_same_in_any_case(texts->items[i], text)) {
            found = (int64_t)i;
            matches++;
        }
    }
    return matches == 1 ? found : TEXT_MISSING;
}

int64_t bt_find_name(text_list *texts, const char *text) {
    int64_t found = bt_find_in_any_case(texts, text);
    if (found != TEXT_MISSING) {
        return found;
    }
    short_text copy = bt_io_format("%s", text);
    csv_cell cell;
    bt_cell_read(&cell, copy.text, strlen(copy.text));
    bt_cell_unformat(&cell, 0);
    return cell.kind == CELL_NUMBER && fabs(cell.value) < 0x1p24
               ? bt_texts_find(texts, bt_name_of_number((float)cell.value).text)
               : TEXT_MISSING;
}

short_text bt_table_column_name(const csv_table *self, size_t column) {
    return column < self->names.count && self->names.items[column][0] != '\0'
               ? bt_io_format(" (\"%.60s\")", self->names.items[column])
               : (short_text){""};
}

static short_text describe_columns(const csv_table *self) {
    return self->names.count > 0
               ? bt_io_format("its columns are %s", bt_io_list_text(&self->names).text)
               : bt_io_format("it has %zu columns and no header", self->width);
}

static berth_status assign(csv_table *self, size_t column, int role) {
    table_column *chosen = &self->columns[column];
    if (role > ROLE_TARGET) {
        chosen->is_category |= role == MARK_CATEGORY;
        chosen->is_number |= role == MARK_NUMBER;
        if (role == MARK_KEPT && chosen->kept_place == 0) {
            chosen->kept_place = (uint32_t)++self->load->result->view.kept_count;
        }
        return BERTH_OK;
    }
    if (chosen->role != ROLE_NONE && (chosen->role != ROLE_IGNORED || role != ROLE_IGNORED)) {
        static const char *const words[] = {"", "left out", "an input", "a target"};
        return FAIL_CHOICE(self, "column %zu%s is chosen twice: as %s, and as %s", column + 1,
                           bt_table_column_name(self, column).text, words[chosen->role],
                           words[role]);
    }
    chosen->role = (column_role)role;
    chosen->place =
        (uint32_t)(role == ROLE_INPUT ? self->input_count++
                                      : (role == ROLE_TARGET ? self->target_count++ : 0));
    return BERTH_OK;
}

/* Reads "3", "-1" or "3-7", with or without "#" before it. Both ends count from 1. */
static bool parse_range(const csv_table *self, const char *text, int64_t range[2]) {
    text += *text == '#';
    for (int end = 0; end < 2; end++) {
        size_t digits = strspn(text + (*text == '-'), "0123456789");
        if (digits == 0 || digits > 9) {
            return false;
        }
        char *rest = NULL;
        int64_t number = strtol(text, &rest, 10);
        range[end] = range[1] = number < 0 ? number + (int64_t)self->width + 1 : number;
        if (*rest != '-') {
            return *rest == '\0';
        }
        text = rest + 1;
    }
    return false;
}

static berth_status assign_name(csv_table *self, const char *name, size_t first, int role) {
    int64_t range[2];
    if (parse_range(self, name, range) && range[0] == range[1] && range[0] >= 1 &&
        range[0] <= (int64_t)self->width && range[0] != (int64_t)first + 1) {
        return FAIL_CHOICE(
            self,
            "%s is the name of column %zu, and the number of another; write #%zu or #%" PRId64,
            name, first + 1, first + 1, range[0]);
    }
    for (size_t c = first; c < self->width; c++) {
        TRY(strcmp(self->names.items[c], self->names.items[first]) == 0 ? assign(self, c, role)
                                                                        : BERTH_OK);
    }
    return BERTH_OK;
}

static berth_status assign_list(csv_table *self, const char *list, int role);

static berth_status assign_item(csv_table *self, const char *item, int role) {
    int64_t range[2];
    bool is_range = parse_range(self, item, range);
    int64_t named =
        is_range && item[0] == '#' ? TEXT_MISSING : bt_find_in_any_case(&self->names, item);
    if (named != TEXT_MISSING) {
        return named < 0 ? FAIL_ALLOCATION(self) : assign_name(self, item, (size_t)named, role);
    }
    if (!is_range) {
        if (strchr(item, ',') != NULL) {
            return assign_list(self, item, role);
        }
        bt_table_note_problem(self, 0, NO_COLUMN, "it has no column \"%.100s\"; %s", item,
                              describe_columns(self).text);
        return BERTH_OK;
    }
    if (range[0] < 1 || range[0] > range[1] || range[1] > (int64_t)self->width) {
        return FAIL_CHOICE(self, "it has no column %.100s; they are numbered from 1 to %zu", item,
                           self->width);
    }
    for (int64_t c = range[0]; c <= range[1]; c++) {
        TRY(assign(self, (size_t)c - 1, role));
    }
    return BERTH_OK;
}

static berth_status assign_list(csv_table *self, const char *list, int role) {
    text_list items = {0};
    berth_status status = BERTH_OK;
    for (const char *next = list; status == BERTH_OK && next != NULL; next = strchr(next, ',')) {
        next += items.count > 0;
        next += strspn(next, " ");
        status = bt_texts_add_bytes(&items, next, strcspn(next, ","))
                     ? assign_item(self, items.items[items.count - 1], role)
                     : FAIL_ALLOCATION(self);
    }
    bt_texts_free(&items);
    return status;
}

static berth_status assign_items(csv_table *self, const char *const *items, size_t count,
                                 int role) {
    for (size_t i = 0; i < count; i++) {
        TRY(assign_item(self, items[i], role));
    }
    return BERTH_OK;
}

static bool is_unused(const berth_data_names *known, size_t input) {
    return input < known->encoding_count && known->encodings[input].kind == BERTH_COLUMN_UNUSED;
}

static berth_status assign_known(csv_table *self, const char *const *names, size_t count,
                                 column_role role) {
    for (size_t i = 0; i < count; i++) {
        int64_t column = bt_find_in_any_case(&self->names, names[i]);
        if (role == ROLE_INPUT && is_unused(&self->load->known, i)) {
            bool is_spare = column >= 0 && self->columns[column].role == ROLE_NONE;
            TRY(is_spare ? assign(self, (size_t)column, ROLE_IGNORED) : BERTH_OK);
            self->input_count++;
            self->lacks_unused = true;
        } else if (column == TEXT_MISSING) {
            bt_table_note_problem(self, 0, NO_COLUMN,
                                  "it lacks the column \"%.100s\", which is %s of the model; %s",
                                  names[i], role == ROLE_INPUT ? "an input" : "a target",
                                  describe_columns(self).text);
        } else {
            TRY(column < 0 ? FAIL_ALLOCATION(self) : assign(self, (size_t)column, (int)role));
        }
    }
    return BERTH_OK;
}

/* pandas and R write the rows' numbers first, with no name; pandas calls them this when it reads
 * them. */
static berth_status leave_out_index(csv_table *self) {
    for (size_t c = 0; c < self->names.count; c++) {
        const char *name = self->names.items[c];
        if ((c > 0 || name[0] != '\0') && strncmp(name, "Unnamed: 0", strlen("Unnamed: 0")) != 0) {
            break;
        }
        if (self->columns[c].role == ROLE_NONE) {
            WARN(self, "column %zu is left out: it has no name, as an index of the rows does",
                 c + 1);
            TRY(assign(self, c, ROLE_IGNORED));
        }
    }
    return BERTH_OK;
}

static berth_status assign_rest(csv_table *self, column_role role) {
    TRY(leave_out_index(self));
    for (size_t c = 0; c < self->width; c++) {
        if (self->columns[c].role == ROLE_NONE && self->names.count > 0 &&
            self->names.items[c][0] == '\0') {
            bt_table_note_problem(self, self->first_line - 1, c, "%s",
                                  "the header gives it no name; name it or, " LEAVE_OUT);
            TRY(assign(self, c, ROLE_IGNORED));
        }
        TRY(self->columns[c].role == ROLE_NONE ? assign(self, c, (int)role) : BERTH_OK);
    }
    return BERTH_OK;
}

/* A model's outputs keep their order, in whichever the same targets are named. */
static void follow_known_targets(csv_table *self) {
    const berth_data_names *known = &self->load->known;
    bool same = known->target_count == self->target_count;
    for (size_t i = 0; same && i < known->target_count; i++) {
        int64_t column = bt_find_in_any_case(&self->names, known->targets[i]);
        same = column >= 0 && self->columns[column].role == ROLE_TARGET;
        for (size_t earlier = 0; same && earlier < i; earlier++) {
            same = strcmp(known->targets[earlier], known->targets[i]) != 0;
        }
    }
    for (size_t i = 0; same && i < known->target_count; i++) {
        self->columns[bt_find_in_any_case(&self->names, known->targets[i])].place = (uint32_t)i;
    }
}

static berth_status choose_targets(csv_table *self) {
    const berth_data_options *options = &self->load->options;
    const berth_data_names *known = &self->load->known;
    if (options->part == BERTH_DATA_SAMPLES) {
        return assign_items(self, options->targets, options->target_count, ROLE_IGNORED);
    }
    if (options->target_count > 0) {
        TRY(assign_items(self, options->targets, options->target_count, ROLE_TARGET));
        follow_known_targets(self);
        return BERTH_OK;
    }
    if (known->target_count > 0 && self->names.count > 0) {
        return assign_known(self, known->targets, known->target_count, ROLE_TARGET);
    }
    return options->part == BERTH_DATA_TARGETS
               ? assign_rest(self, ROLE_TARGET)
               : FAIL_CHOICE(self, "say which columns to predict, with the data option targets; %s",
                             describe_columns(self).text);
}

static berth_status warn_of_unused(csv_table *self) {
    const berth_data_names *known = &self->load->known;
    for (size_t i = 0; i < known->target_count; i++) {
        int64_t column = bt_find_in_any_case(&self->names, known->targets[i]);
        TRY(column >= 0 && self->columns[column].role == ROLE_NONE
                ? assign(self, (size_t)column, ROLE_IGNORED)
                : BERTH_OK);
    }
    text_list unused = {0};
    bool listed = true;
    for (size_t c = 0; listed && c < self->width; c++) {
        listed = self->columns[c].role != ROLE_NONE || self->columns[c].kept_place > 0 ||
                 self->names.items[c][0] == '\0' || bt_texts_add(&unused, self->names.items[c]);
    }
    if (listed && unused.count > 0) {
        WARN(self, "the model does not use %s", bt_io_list_text(&unused).text);
    }
    bt_texts_free(&unused);
    return listed ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status choose_inputs(csv_table *self) {
    const berth_data_names *known = &self->load->known;
    if (known->input_count > 0 && self->names.count > 0) {
        TRY(assign_known(self, known->inputs, known->input_count, ROLE_INPUT));
        return warn_of_unused(self);
    }
    TRY(assign_rest(self, ROLE_INPUT));
    if (known->encoding_count > 0 && known->encoding_count != self->input_count) {
        return FAIL_FILE(self, "the model takes %zu columns, in order, but there are %zu; %s",
                         known->encoding_count, self->input_count, describe_columns(self).text);
    }
    return self->input_count > 0 ? BERTH_OK
                                 : FAIL_CHOICE(self, "no column is left to be an input; %s",
                                               describe_columns(self).text);
}

static berth_status check_names_differ(csv_table *self) {
    for (size_t c = 0; c < self->names.count; c++) {
        int64_t first = bt_texts_find(&self->names, self->names.items[c]);
        if (first < 0) {
            return FAIL_ALLOCATION(self);
        }
        column_role roles[] = {self->columns[first].role, self->columns[c].role};
        if ((size_t)first != c && roles[0] != ROLE_IGNORED && roles[1] != ROLE_IGNORED &&
            (roles[0] != ROLE_NONE || roles[1] != ROLE_NONE)) {
            return FAIL_AT(self, self->first_line - 1, c,
                           "%s: column %" PRId64
                           " has the same name; rename one, or leave one out by its number",
                           bt_table_column_name(self, c).text, first + 1);
        }
    }
    return BERTH_OK;
}

static berth_status list_names(const csv_table *self, column_role role, size_t count,
                               text_list *list) {
    const berth_data_names *known = &self->load->known;
    if (role == ROLE_INPUT && count > 0 && known->input_count > 0) {
        return bt_texts_add_all(list, known->inputs, count) ? BERTH_OK : FAIL_ALLOCATION(self);
    }
    const char **names = calloc(count + 1, sizeof *names);
    for (size_t c = 0; names != NULL && c < self->width; c++) {
        if (self->columns[c].role == role) {
            size_t place = self->columns[c].place;
            bool is_known = role == ROLE_TARGET && place < known->target_count &&
                            bt_same_in_any_case(known->targets[place], self->names.items[c]);
            names[place] = is_known ? known->targets[place] : self->names.items[c];
        }
    }
    bool listed = names != NULL && bt_texts_add_all(list, names, count);
    free(names);
    return listed ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status find_labels(csv_table *self) {
    const data_load *load = self->load;
    if (self->target_count > 1 && load->options.labels) {
        return FAIL_CHOICE(self,
                           "the names of classes come from one column, but there are %zu targets",
                           self->target_count);
    }
    for (size_t c = 0; self->target_count == 1 && c < self->width; c++) {
        const table_column *column = &self->columns[c];
        self->has_labels |=
            column->role == ROLE_TARGET &&
            (!column->has_numbers || load->options.labels || load->known.class_count > 0);
    }
    return BERTH_OK;
}

static void settle_words(const csv_table *self) {
    const berth_data_names *known = &self->load->known;
    for (table_column *own = self->columns; own < self->columns + self->width; own++) {
        if (own->role != ROLE_INPUT) {
            own->has_words = own->role == ROLE_TARGET && self->has_labels;
        } else if (known->input_count + known->encoding_count > 0) {
            own->has_words = own->place < known->encoding_count &&
                             known->encodings[own->place].kind == BERTH_COLUMN_CATEGORY;
        } else {
            own->has_words = own->is_category || (own->has_words && !own->is_number);
        }
    }
}

berth_status bt_table_choose_columns(csv_table *self) {
    const berth_data_options *options = &self->load->options;
    data_files *result = self->load->result;
    TRY(assign_items(self, options->ignored, options->ignored_count, ROLE_IGNORED));
    TRY(assign_items(self, options->categories, options->category_count, MARK_CATEGORY));
    TRY(assign_items(self, options->numbers, options->number_count, MARK_NUMBER));
    TRY(assign_items(self, options->kept, options->kept_count, MARK_KEPT));
    result->kept_cells =
        bt_region_alloc(&result->memory, result->view.kept_count, sizeof(text_list));
    TRY(result->kept_cells == NULL ? FAIL_ALLOCATION(self) : choose_targets(self));
    bool has_chosen = options->target_count > 0 || self->load->known.target_count == 0;
    TRY(bt_table_report_problems(self, has_chosen ? BERTH_ERROR_ARGUMENT : BERTH_ERROR_DATA));
    TRY(options->part != BERTH_DATA_TARGETS ? choose_inputs(self) : BERTH_OK);
    TRY(self->load->known.input_count > 0 ? bt_table_report_problems(self, BERTH_ERROR_DATA)
                                          : BERTH_OK);
    if (options->part != BERTH_DATA_SAMPLES && self->target_count == 0) {
        return FAIL_CHOICE(self, "no column is left to be a target; %s",
                           describe_columns(self).text);
    }
    TRY(check_names_differ(self));
    TRY(find_labels(self));
    settle_words(self);
    if (self->names.count == 0) {
        return BERTH_OK;
    }
    TRY(list_names(self, ROLE_INPUT, self->input_count, &result->inputs));
    return list_names(self, ROLE_TARGET, self->target_count, &result->targets);
}
