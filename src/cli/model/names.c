/* Matches the words of a repeated flag with a model's inputs or outputs. */
#include "cli/model/names.h"

#include <stdio.h>
#include <string.h>

#include "base/paths.h"

typedef struct {
    const char *names[MAX_WORDS];
    size_t count;
    char listed[1024]; /* For messages, and cut short if need be. */
} places;

outcome split_names(const char *option, word_list *words, word_list *names) {
    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        size_t length = strcspn(word, "=" PATH_SEPARATORS);
        if (length > 0 && word[length] == '=') {
            word[length] = '\0';
            names->items[names->count++] = word;
            words->items[i] = word + length + 1;
        }
    }
    if (names->count != 0 && names->count != words->count) {
        return BAD_INPUT("give every %s a name, as %s= has, or give none a name", option,
                         names->items[0]);
    }
    return EXIT_DONE;
}

static void list_places(const berth_model *model, repetition each, places *found) {
    size_t length = 0;
    for (size_t i = 0; found->count < MAX_WORDS; i++) {
        const char *name = each == EACH_INPUT ? berth_model_input_name(model, i)
                                              : berth_model_output_name(model, i);
        if (name == NULL) {
            return;
        }
        if (each == EACH_TARGET && berth_model_objectives(model, i) == NULL) {
            continue;
        }
        if (length < sizeof found->listed) {
            length += (size_t)snprintf(found->listed + length, sizeof found->listed - length,
                                       "%s%s", found->count > 0 ? ", " : "", name);
        }
        found->names[found->count++] = name;
    }
}

/* Outputs of one layer share a name, and then take its words in turn. */
static outcome match(const char *option, const places *wanted, const word_list *names,
                     size_t order[MAX_WORDS]) {
    bool filled[MAX_WORDS] = {false};
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        bool known = false;
        size_t place = 0;
        for (; place < wanted->count; place++) {
            bool matches = strcmp(wanted->names[place], name) == 0;
            known |= matches;
            if (matches && !filled[place]) {
                break;
            }
        }
        if (place == wanted->count) {
            return known ? BAD_INPUT("%s names \"%s\" twice", option, name)
                         : BAD_INPUT("%s names \"%s\", but the model takes it for: %s", option,
                                     name, wanted->listed);
        }
        filled[place] = true;
        order[place] = i;
    }
    for (size_t place = 0; place < wanted->count; place++) {
        if (!filled[place]) {
            return BAD_INPUT("%s %s=FILE is missing", option, wanted->names[place]);
        }
    }
    return EXIT_DONE;
}

outcome order_by_name(const session *self, const char *option, repetition each,
                      const word_list *names, size_t count, size_t order[MAX_WORDS]) {
    places wanted = {0};
    list_places(self->model, each, &wanted);
    if (names->count > 0) {
        return match(option, &wanted, names, order);
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
    }
    bool keyed = each == EACH_INPUT ? berth_model_has_input_keys(self->model)
                                    : berth_model_has_output_keys(self->model);
    return keyed && count > 1
               ? BAD_INPUT("the model has a dictionary (%s), so write each %s as NAME=FILE",
                           wanted.listed, option)
               : EXIT_DONE;
}
