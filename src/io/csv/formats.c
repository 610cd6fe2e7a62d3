/* Reads a number as a spreadsheet shows it: with thousands separated, or with the sign of a
 * currency or a percent. */
#include <math.h>
#include <string.h>

#include "io/csv/cell.h"

enum { LONGEST = 64 };

static const char digits[] = "0123456789";

/* Passes over the first of the words that the text begins with, and gives it; or else NULL. */
static const char *take_any(const char **text, const char *const *words) {
    for (; *words != NULL; words++) {
        if (strncmp(*text, *words, strlen(*words)) == 0) {
            *text += strlen(*words);
            return *words;
        }
    }
    return NULL;
}

static const char *const currencies[] = {"$", "\u00A3", "\u20AC", "\u00A5", "\u20B9", NULL};
static const char *const signs[] = {"-", "\u2212", "(", NULL};
static const char *const spaces[] = {" ", "\u00A0", "\u202F", NULL};
static const char *const separators[] = {",", ".", "'", "\u2019", " ", "\u00A0", "\u202F", NULL};

static void copy_digits(const char **text, char *plain) {
    size_t count = strspn(*text, digits);
    strncat(plain, *text, count);
    *text += count;
}

/* Copies the groups of three digits that follow the first, and gives what separates them. One comma
 * or point alone is left, as it may be a decimal mark. */
static char copy_groups(const char **text, char *plain) {
    const char *next = *text;
    const char *separator = take_any(&next, separators);
    size_t groups = 0;
    for (next = *text; separator != NULL && strncmp(next, separator, strlen(separator)) == 0 &&
                       strspn(next + strlen(separator), digits) == 3;
         groups++) {
        next += strlen(separator) + 3;
    }
    if (groups == 0 ||
        (groups == 1 && strchr(",.", *separator) != NULL && *next != other_mark(*separator))) {
        return 0;
    }
    for (; groups > 0; groups--) {
        *text += strlen(separator);
        copy_digits(text, plain);
    }
    return *separator;
}

void bt_cell_ungroup(csv_cell *self) {
    self->value = round(self->value * 1000);
    self->mark = other_mark(self->mark);
}

bool bt_cell_unformat(csv_cell *self, char separator) {
    const char *text = self->text;
    char plain[LONGEST + 2] = "";
    if (self->kind != CELL_TEXT || self->length > LONGEST || (unsigned)((*text | ' ') - 'a') < 26) {
        return false;
    }
    bool is_negative = take_any(&text, signs) != NULL;
    const char *currency = take_any(&text, currencies);
    text += strspn(text, " ");
    take_any(&text, spaces);
    is_negative = is_negative || take_any(&text, signs) != NULL;
    bool is_bracketed = is_negative && strchr(self->text, '(') != NULL;
    plain[0] = is_negative ? '-' : '+';
    if (currency != NULL && is_negative && *text == '\0') { /* An account's zero is "$ -". */
        plain[1] = '0';
    }
    size_t leading = strspn(text, digits);
    bool may_have_groups = leading >= 1 && leading <= 3 && *text != '0';
    copy_digits(&text, plain);
    char grouping = (char)(may_have_groups ? copy_groups(&text, plain) : '\0');
    if ((*text == '.' || *text == ',') && *text != grouping) {
        strncat(plain, text++, 1);
        copy_digits(&text, plain);
    }
    take_any(&text, spaces);
    bool is_percent = currency == NULL && *text == '%';
    text += is_percent;
    if (currency == NULL && !is_percent) {
        take_any(&text, currencies);
    }
    if (is_bracketed && *text++ != ')') {
        return false;
    }
    csv_cell number;
    bt_cell_read(&number, plain, strlen(plain));
    /* Among commas, 192.168.100.200 is an address. */
    if (*text != '\0' || number.kind != CELL_NUMBER ||
        (grouping == '.' && number.mark == 0 && separator == ',')) {
        return false;
    }
    if (number.may_be_grouped && number.mark == ',' &&
        (currency == currencies[0] || currency == currencies[1])) {
        bt_cell_ungroup(&number);
        grouping = ',';
    }
    self->kind = CELL_NUMBER;
    self->value = (is_percent ? number.value / 100 : number.value) + 0.0;
    self->mark = (char)(grouping == '.' || grouping == ',' ? other_mark(grouping) : number.mark);
    self->may_be_grouped = number.may_be_grouped && grouping == 0 && !is_percent;
    return true;
}
