/* The tables of ops and words in docs/backends.md, which `--write` makes from the descriptors. */
#include <stdio.h>

#include "core/graph/descriptor.h"
#include "support/support.h"

#define PAGE SOURCE_FOLDER "/docs/backends.md"
#define RELEASED SOURCE_FOLDER "/tests/backends/released_ops.txt"

enum { TEXT_BYTES = 65536 };

static char tables[TEXT_BYTES];

#define ADD(...) bt_text_append(tables, sizeof tables, __VA_ARGS__)

static void add_op(op_kind kind) {
    static const char marks[] = {
        [AS_INTEGER] = 'i', [AS_NUMBER] = 'n', [AS_WORD] = 'w', [AS_AXES] = 'a'};
    const char *signature = bt_op_descriptor(kind)->signature;
    const char *arrow = strstr(signature, "->");
    ADD("| `%s` | %.*s%s%s |", bt_op_name(kind), (int)strcspn(signature, "-"), signature,
        arrow != NULL ? "→" : "", arrow != NULL ? arrow + 2 : "");
    for (const attribute *field = bt_op_attributes(kind); field->name != NULL; field++) {
        ADD(" `%s`:%c", field->name, marks[bt_attribute_form(field)]);
    }
    ADD(" |\n");
    if (bt_op_descriptor(kind)->takes_integers) {
        ADD("| `%s` | The same on int32 data | The same |\n", bt_op_public_name(kind, true));
    }
}

/* A list of words goes under the first op that has it. */
static void add_words(op_kind kind, const attribute *field) {
    for (op_kind earlier = 0; earlier < kind; earlier++) {
        for (const attribute *other = bt_op_attributes(earlier); other->name != NULL; other++) {
            if (other->words == field->words) {
                return;
            }
        }
    }
    ADD("| `%s` of `%s` |", field->name, bt_op_name(kind));
    for (size_t i = 0; i < field->word_count; i++) {
        ADD("%s `%s`", i > 0 ? "," : "", field->words[i]);
    }
    ADD(" |\n");
}

static void make_tables(void) {
    ADD("\n\n| Op | Operands | Attributes |\n|---|---|---|\n");
    for (op_kind kind = 0; kind < OP_COUNT; kind++) {
        if (bt_op_descriptor(kind)->signature != NULL) {
            add_op(kind);
        }
    }
    ADD("\n| Attribute | Words |\n|---|---|\n");
    for (op_kind kind = 0; kind < OP_COUNT; kind++) {
        for (const attribute *field = bt_op_attributes(kind); field->name != NULL; field++) {
            if (field->words != NULL && bt_op_descriptor(kind)->signature != NULL) {
                add_words(kind, field);
            }
        }
    }
    ADD("\n");
}

/* The text lasts until the next call. */
static char *read_text(const char *path) {
    static char text[TEXT_BYTES];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

/* Returns the page as it should be. */
static const char *renew(const char *page) {
    static const char opening[] = "--write`. -->";
    static char renewed[TEXT_BYTES];
    const char *start = strstr(page, opening);
    const char *end = strstr(page, "<!-- End of the tables.");
    assert_true(start != NULL && end != NULL);
    bt_text_append(renewed, sizeof renewed, "%.*s%s%s%s", (int)(start - page), page, opening,
                   tables, end);
    return renewed;
}

static void the_manual_lists_every_op_attribute_and_word(void **state) {
    (void)state;
    const char *page = read_text(PAGE);
    EXPECT(strcmp(page, renew(page)) == 0, "docs/backends.md is stale; run this with --write");
}

/* Whether the tables have a row with the same first cell, and with each of the row's words. */
static bool keeps_words(char *row) {
    char *cell_end = strstr(row, " |");
    *cell_end = '\0';
    const char *present = strstr(tables, row);
    for (char *word = strchr(cell_end + 1, '`'); word != NULL && present != NULL;) {
        char *end = strchr(word + 1, '`') + 1;
        *end = '\0';
        const char *found = strstr(present, word);
        present = found != NULL && found < strchr(present, '\n') ? present : NULL;
        word = strchr(end + 1, '`');
    }
    return present != NULL;
}

/* A release adds its new rows to that file, and none is ever changed. */
static void released_ops_keep_their_operands_attributes_and_words(void **state) {
    (void)state;
    for (char *row = strtok(read_text(RELEASED), "\n"); row != NULL; row = strtok(NULL, "\n")) {
        bool lists_words = strstr(row, "` of `") != NULL;
        EXPECT(lists_words ? keeps_words(row) : strstr(tables, row) != NULL,
               "a released row has changed: %s", row);
    }
}

int main(int count, char **arguments) {
    make_tables();
    if (count > 1 && strcmp(arguments[1], "--write") == 0) {
        const char *page = renew(read_text(PAGE));
        FILE *file = fopen(PAGE, "w");
        return file == NULL || fputs(page, file) < 0 || fclose(file) != 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_lists_every_op_attribute_and_word),
        cmocka_unit_test(released_ops_keep_their_operands_attributes_and_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
