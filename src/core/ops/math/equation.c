/* Gives each axis of an einsum its letter, and each letter its size. */
#include "core/ops/math/equation.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"

#define FAIL_EQUATION(self, format, ...) \
    FAIL_ARGUMENT((self)->error, "the equation \"%.80s\" " format, (self)->text, __VA_ARGS__)

typedef struct {
    const char *text;
    const char *next;
    bt_error *error;
    einsum_terms *found;
    int64_t elided;    /* The axes of the longest ellipsis. */
    int uses['z' + 1]; /* Of each letter, in the operands. */
} reader;

enum { NO_ELLIPSIS = -1 };

/* One operand's part of the text, or the result's. */
typedef struct {
    subscripts letters;
    int64_t count;
    int64_t ellipsis; /* How many letters come before it. */
} term;

static bool is_letter(char symbol) {
    return (symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z');
}

static bool take(reader *self, const char *word) {
    self->next += strspn(self->next, " ");
    bool is_next = strncmp(self->next, word, strlen(word)) == 0;
    self->next += is_next ? strlen(word) : 0;
    return is_next;
}

static berth_status read_term(reader *self, term *found) {
    *found = (term){.ellipsis = NO_ELLIPSIS};
    for (;;) {
        if (take(self, "...")) {
            if (found->ellipsis != NO_ELLIPSIS) {
                return FAIL_EQUATION(self, "has %s in one term", "two ellipses");
            }
            found->ellipsis = found->count;
        } else if (!is_letter(*self->next)) {
            return BERTH_OK;
        } else if (found->count == BERTH_MAX_RANK) {
            return FAIL_EQUATION(self, "has a term of more than %d axes", BERTH_MAX_RANK);
        } else {
            found->letters.text[found->count++] = *self->next++;
        }
    }
}

static subscripts spell_out(const term *given, int64_t elided) {
    subscripts all = {""};
    char *next = all.text;
    for (int64_t i = 0; i <= given->count; i++) {
        for (int64_t left = i == given->ellipsis ? elided : 0; left > 0; left--) {
            *next++ = (char)('0' + left - 1);
        }
        *next++ = given->letters.text[i];
    }
    return all;
}

/* An axis of size 1 is broadcast against other operands, but not within its own. */
static berth_status note_sizes(reader *self, const char *letters, const berth_shape *shape) {
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        int letter = (unsigned char)letters[axis];
        int64_t size = shape->dims[axis];
        int64_t own = shape->dims[strchr(letters, letter) - letters];
        int64_t *known = &self->found->sizes[letter];
        if (own != size || (min_of(*known, size) > 1 && *known != size)) {
            const char name[] = {letters[axis], '\0'};
            return FAIL_EQUATION(self, "gives %s the sizes %" PRId64 " and %" PRId64,
                                 is_letter(name[0]) ? name : "an axis of its ellipsis",
                                 own != size ? own : *known, size);
        }
        *known = max_of(*known, size);
        self->uses[letter]++;
    }
    return BERTH_OK;
}

static berth_status read_operand(reader *self, size_t index, const berth_shape *shape) {
    term given;
    TRY(read_term(self, &given));
    if (*self->next != '\0' && *self->next != ',' && *self->next != '-') {
        return FAIL_EQUATION(self, "cannot be read from \"%.20s\" on; name axes by letters",
                             self->next);
    }
    int64_t elided = shape->rank - given.count;
    if (elided < 0 || (elided > 0 && given.ellipsis == NO_ELLIPSIS)) {
        return FAIL_EQUATION(self, "names %" PRId64 " axes of operand %zu, which is %s",
                             given.count, index, bt_shape_text(shape).text);
    }
    self->elided = max_of(self->elided, elided);
    self->found->operands[index] = spell_out(&given, elided);
    return note_sizes(self, self->found->operands[index].text, shape);
}

/* Without an arrow, the result has the ellipsis and then the letters that are used once. */
static term implied_result(const reader *self) {
    term implied = {.ellipsis = 0};
    for (int letter = 'A'; letter <= 'z'; letter++) {
        if (self->uses[letter] == 1 && implied.count++ < BERTH_MAX_RANK) {
            implied.letters.text[implied.count - 1] = (char)letter;
        }
    }
    return implied;
}

static berth_status read_result(reader *self) {
    term given = implied_result(self);
    TRY(take(self, "->") ? read_term(self, &given) : BERTH_OK);
    if (*self->next != '\0') {
        return FAIL_EQUATION(self, "cannot be read from \"%.20s\" on", self->next);
    }
    if (self->elided > 0 && given.ellipsis == NO_ELLIPSIS) {
        return FAIL_EQUATION(self, "needs \"%s\" in its result too", "...");
    }
    if (given.count + self->elided > BERTH_MAX_RANK) {
        return FAIL_EQUATION(self, "has a result of more than %d axes", BERTH_MAX_RANK);
    }
    for (const char *letter = given.letters.text; *letter != '\0'; letter++) {
        bool is_known = self->uses[(unsigned char)*letter] > 0;
        if (!is_known || strchr(letter + 1, *letter) != NULL) {
            return FAIL_EQUATION(self, "has %c in its result %s", *letter,
                                 is_known ? "twice" : "but in no operand");
        }
    }
    self->found->result = spell_out(&given, self->elided);
    return BERTH_OK;
}

berth_status bt_equation_read(const char *text, const berth_shape *shapes, size_t count,
                              einsum_terms *self, bt_error *error) {
    *self = (einsum_terms){0};
    reader source = {text, text, error, self};
    for (size_t i = 0; i < count; i++) {
        TRY(read_operand(&source, i, &shapes[i]));
        if (take(&source, ",") != (i + 1 < count)) {
            return FAIL_EQUATION(&source, "must have as many terms as operands, which is %zu",
                                 count);
        }
    }
    return read_result(&source);
}
