/* Reads flags and their values, and prints the help. */
#include "cli/common/flags.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { HELP_COLUMN = 26 };

static void print_help_line(const char *name, const char *value, const char *help) {
    int width = printf("  %s %s", name, value != NULL ? value : "");
    printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", help);
}

static void print_help(const command_line *line) {
    printf("Usage: %s\n\n%s\n\nOptions:\n", line->usage, line->description);
    for (size_t i = 0; i < line->flag_count; i++) {
        print_help_line(line->flags[i].name, line->flags[i].value, line->flags[i].help);
    }
    print_help_line("--help", NULL, "print this help");
    print_help_line("--version", NULL, "print the version");
}

static bool parse_unsigned(const char *text, uint64_t *value) {
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0 && text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

outcome parse_count(const char *name, const char *text, int64_t limit, int64_t *count) {
    uint64_t value = 0;
    if (!parse_unsigned(text, &value) || value < 1 || value > (uint64_t)limit) {
        return BAD_INPUT("%s needs a whole number from 1 to %" PRId64 ", not \"%s\"", name, limit,
                         text);
    }
    *count = (int64_t)value;
    return EXIT_DONE;
}

outcome parse_sample_shape(char *text, berth_shape *shape) {
    *shape = (berth_shape){0};
    for (char *size = text; size != NULL; shape->rank++) {
        char *next = strpbrk(size, "x,");
        if (next != NULL) {
            *next++ = '\0';
        }
        if (shape->rank == BERTH_MAX_RANK - 1) {
            return BAD_INPUT("--input-shape may have %d sizes at most", BERTH_MAX_RANK - 1);
        }
        STEP(parse_count("each size of --input-shape", size, INT32_MAX, &shape->dims[shape->rank]));
        size = next;
    }
    return EXIT_DONE;
}

static outcome parse_number(const char *name, const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    if (end != text && *end == '/') {
        *number /= strtod(end + 1, &end);
    }
    if (end == text || *end != '\0' || !isfinite(*number)) {
        return BAD_INPUT("%s needs a number such as 0.01 or 1/255, not \"%s\"", name, text);
    }
    return EXIT_DONE;
}

static outcome parse_bytes(const char *name, const char *text, uint64_t *bytes) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double size = strtod(text, &end);
    const char *unit = *end == '\0' ? NULL : strchr(units, toupper((unsigned char)*end));
    if (unit != NULL) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    end += toupper((unsigned char)*end) == 'B';
    if (*end != '\0' || !(size >= 1 && size < 0x1p62)) {
        return BAD_INPUT("%s needs a size such as 512M or 1.5G, not \"%s\"", name, text);
    }
    *bytes = (uint64_t)size;
    return EXIT_DONE;
}

static outcome add_word(word_list *words, char *word) {
    if (words->count == MAX_WORDS) {
        return BAD_INPUT("a list may have %d items at most; for more files, name their folder",
                         MAX_WORDS);
    }
    words->items[words->count++] = word;
    return EXIT_DONE;
}

outcome split_commas(const char *name, char *text, word_list *words) {
    for (char *word = text; word != NULL;) {
        char *comma = strchr(word, ',');
        if (comma != NULL) {
            *comma++ = '\0';
        }
        if (word[0] == '\0') {
            return BAD_INPUT("the list for %s has an empty item", name);
        }
        STEP(add_word(words, word));
        word = comma;
    }
    return EXIT_DONE;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot != NULL && bt_same_in_any_case(dot, extension);
}

static outcome store_value(const flag *entry, char *value) {
    if (entry->words != NULL) {
        return add_word(entry->words, value);
    }
    if (entry->count != NULL) {
        return parse_count(entry->name, value, entry->limit > 0 ? entry->limit : INT32_MAX,
                           entry->count);
    }
    if (entry->number != NULL) {
        return parse_number(entry->name, value, entry->number);
    }
    if (entry->bytes != NULL) {
        return parse_bytes(entry->name, value, entry->bytes);
    }
    if (entry->seed != NULL) {
        return parse_unsigned(value, entry->seed)
                   ? EXIT_DONE
                   : BAD_INPUT("%s needs a whole number below 2^64, not \"%s\"", entry->name,
                               value);
    }
    *entry->text = value;
    return EXIT_DONE;
}

static bool names_flag(const char *argument, const flag *entry) {
    size_t length = strcspn(argument, "=");
    return strlen(entry->name) == length && strncmp(entry->name, argument, length) == 0;
}

/* Of two values for one thing, neither is clearly the one that was meant. */
static outcome check_once(const flag *entry, char **argv, int index) {
    for (int earlier = 0; entry->on == NULL && entry->words == NULL && earlier < index; earlier++) {
        if (names_flag(argv[earlier], entry)) {
            return BAD_INPUT("%s is given twice", entry->name);
        }
    }
    return EXIT_DONE;
}

/* Reads the flag at argv[*index], and moves past its value if that is the next argument. */
static outcome parse_flag(const command_line *line, int argc, char **argv, int *index) {
    char *argument = argv[*index];
    size_t length = strcspn(argument, "=");
    for (size_t i = 0; i < line->flag_count; i++) {
        const flag *entry = &line->flags[i];
        if (!names_flag(argument, entry)) {
            continue;
        }
        STEP(check_once(entry, argv, *index));
        if (entry->given != NULL) {
            *entry->given = true;
        }
        if (entry->on != NULL) {
            *entry->on = true;
            return argument[length] == '\0' ? EXIT_DONE
                                            : BAD_INPUT("%s takes no value", entry->name);
        }
        if (argument[length] == '=') {
            return store_value(entry, argument + length + 1);
        }
        if (*index + 1 == argc || strncmp(argv[*index + 1], "--", 2) == 0) {
            return BAD_INPUT("%s needs a value: %s %s", entry->name, entry->name, entry->value);
        }
        return store_value(entry, argv[++*index]);
    }
    return BAD_INPUT("unknown option %s; --help lists the options", argument);
}

outcome parse_flags(const command_line *line, int argc, char **argv, word_list *positionals) {
    for (int i = 0; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(line);
            return EXIT_EARLY;
        }
        if (strcmp(argv[i], "--version") == 0) {
            printf("berth %s\n", berth_version());
            return EXIT_EARLY;
        }
        STEP(argv[i][0] == '-' ? parse_flag(line, argc, argv, &i) : add_word(positionals, argv[i]));
    }
    return EXIT_DONE;
}
