/* Tells the folders that hold a data set's parts from those of its classes, by their names. */
#include <string.h>

#include "io/images/catalog.h"

static size_t length_at_start(const char *text, const char *word) {
    return strncmp(text, word, strlen(word)) == 0 ? strlen(word) : 0;
}

/* Such as "train", "Training_Set", "seg_test" and "val-images". The longer words come first. */
data_part bt_part_of_name(const char *name) {
    static const struct {
        const char *word;
        data_part part;
    } words[] = {{"training", PART_TRAINING},
                 {"train", PART_TRAINING},
                 {"validation", PART_VALIDATION},
                 {"validate", PART_VALIDATION},
                 {"valid", PART_VALIDATION},
                 {"val", PART_VALIDATION},
                 {"evaluation", PART_VALIDATION},
                 {"eval", PART_VALIDATION},
                 {"testing", PART_TEST},
                 {"test", PART_TEST},
                 {"dataset", PART_NONE},
                 {"data", PART_NONE},
                 {"set", PART_NONE},
                 {"images", PART_NONE},
                 {"image", PART_NONE},
                 {"imgs", PART_NONE},
                 {"img", PART_NONE},
                 {"photos", PART_NONE},
                 {"seg", PART_NONE},
                 {"split", PART_NONE},
                 {"dir", PART_NONE},
                 {"folder", PART_NONE}};
    short_text letters = {""};
    for (size_t count = 0; *name != '\0' && count + 1 < sizeof letters.text; name++) {
        if (strchr("_- .0123456789", *name) == NULL) {
            letters.text[count++] = (char)(*name | ' ');
        }
    }
    data_part found = PART_NONE;
    const char *rest = letters.text;
    for (size_t i = 0; i < COUNT_OF(words);) {
        size_t length = length_at_start(rest, words[i].word);
        found = length > 0 && words[i].part != PART_NONE ? words[i].part : found;
        rest += length;
        i = length > 0 ? 0 : i + 1;
    }
    return *rest == '\0' ? found : PART_NONE;
}

size_t bt_shared_prefix(const text_list *names) {
    size_t length = names->count > 1 ? strlen(names->items[0]) : 0;
    for (size_t i = 1; i < names->count; i++) {
        while (strncmp(names->items[0], names->items[i], length) != 0) {
            length--;
        }
    }
    while (length > 0 && strchr("_- .", names->items[0][length - 1]) == NULL) {
        length--;
    }
    return length;
}
