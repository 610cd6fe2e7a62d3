/* A recursive descent over a formula's text, which evaluates it on the way. */
#include "core/formula/text.h"

#include <string.h>

#include "core/formula/formula.h"

enum { MAX_NAME = 40, MAX_LOCALS = 12 };

typedef struct {
    char text[MAX_NAME];
} word;

typedef struct {
    const algebra *target;
    const char *next;
    named_term *names;
    named_term locals[MAX_LOCALS + 1];
    word local_names[MAX_LOCALS];
    int skipping; /* The depth of the branches that are ruled out. */
    bool failed;
} reader;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c) {
    return (c >= 'a' && c <= 'z') || c == '_' || is_digit(c);
}

static char peek(reader *self) {
    while (*self->next == ' ') {
        self->next++;
    }
    return *self->next;
}

static bool take(reader *self, const char *symbol) {
    bool found = peek(self) == symbol[0] && (symbol[1] == '\0' || self->next[1] == symbol[1]);
    self->next += found ? strlen(symbol) : 0;
    return found;
}

static void expect(reader *self, const char *symbol) {
    self->failed |= !take(self, symbol);
}

static word take_name(reader *self) {
    word name = {""};
    peek(self);
    for (size_t length = 0; is_in_name(*self->next) && length + 1 < MAX_NAME; length++) {
        name.text[length] = *self->next++;
    }
    return name;
}

/* strtod() would follow the application's locale. With 15 digits at most, this is as exact. */
static formula_term take_number(reader *self) {
    double digits = 0;
    double unit = 1;
    for (bool is_fraction = false; is_digit(*self->next) || *self->next == '.'; self->next++) {
        if (*self->next == '.') {
            is_fraction = true;
        } else {
            digits = digits * 10 + (*self->next - '0');
            unit *= is_fraction ? 10 : 1;
        }
    }
    return number_term(digits / unit);
}

/* The end of the list if it lacks the name. */
static named_term *find_in(named_term *list, const char *name) {
    while (list->name != NULL && strcmp(list->name, name) != 0) {
        list++;
    }
    return list;
}

static named_term *find(reader *self, const char *name) {
    named_term *given = find_in(self->names, name);
    return given->name != NULL ? given : find_in(self->locals, name);
}

static formula_term apply(reader *self, const char *function, const formula_term *operands,
                          int count) {
    double numbers[3] = {0};
    bool all_numbers = true;
    for (int i = 0; i < count; i++) {
        self->failed |= operands[i].kind == TERM_FAILED && self->skipping == 0;
        all_numbers &= operands[i].kind == TERM_NUMBER;
        numbers[i] = operands[i].number;
    }
    if (self->failed || self->skipping > 0) {
        return (formula_term){TERM_FAILED};
    }
    opcode code = all_numbers ? bt_find_opcode(function, count, VALUE_FLOAT) : OPCODE_COUNT;
    return code != OPCODE_COUNT
               ? number_term(bt_evaluate_instruction(code, numbers))
               : self->target->apply(self->target->user, function, operands, count);
}

static formula_term apply_to_pair(reader *self, const char *function, formula_term a,
                                  formula_term b) {
    return apply(self, function, (const formula_term[]){a, b}, 2);
}

static formula_term conditional(reader *self);

static formula_term call(reader *self, const char *function) {
    formula_term operands[3];
    int count = 0;
    do {
        operands[count++] = conditional(self);
    } while (count < 3 && take(self, ","));
    expect(self, ")");
    return apply(self, function, operands, count);
}

static formula_term factor(reader *self) {
    if (take(self, "-")) {
        formula_term positive = factor(self);
        return apply(self, "negate", &positive, 1);
    }
    if (take(self, "(")) {
        formula_term inner = conditional(self);
        expect(self, ")");
        return inner;
    }
    if (is_digit(peek(self))) {
        return take_number(self);
    }
    word name = take_name(self);
    if (take(self, "(")) {
        return call(self, name.text);
    }
    return strcmp(name.text, "pi") == 0 ? number_term(3.14159265358979323846)
                                        : find(self, name.text)->is;
}

/* The operators, from those that bind least. A longer symbol comes before its first character. */
static const struct {
    const char *symbol;
    const char *function;
    int level;
    bool swaps;
} operators[] = {
    {"==", "equal", 0},      {"!=", "not_equal", 0},
    {"<=", "less_equal", 0}, {">=", "less_equal", 0, true},
    {"<", "less", 0},        {">", "less", 0, true},
    {"+", "add", 1},         {"-", "subtract", 1},
    {"*", "multiply", 2},    {"/", "divide", 2},
};

/* Reads factors, and the operators between them that are of that level or above. */
static formula_term operations(reader *self, int level) {
    formula_term left = factor(self);
    for (;;) {
        size_t i = 0;
        while (i < COUNT_OF(operators) &&
               (operators[i].level < level || !take(self, operators[i].symbol))) {
            i++;
        }
        if (i == COUNT_OF(operators)) {
            return left;
        }
        formula_term right = operations(self, operators[i].level + 1);
        left = operators[i].swaps ? apply_to_pair(self, operators[i].function, right, left)
                                  : apply_to_pair(self, operators[i].function, left, right);
    }
}

static formula_term branch(reader *self, bool is_ruled_out) {
    self->skipping += is_ruled_out;
    formula_term result = conditional(self);
    self->skipping -= is_ruled_out;
    return result;
}

static formula_term conditional(reader *self) {
    formula_term condition = operations(self, 0);
    if (!take(self, "?")) {
        return condition;
    }
    bool is_known = condition.kind == TERM_NUMBER;
    formula_term if_true = branch(self, is_known && condition.number == 0);
    expect(self, ":");
    formula_term if_false = branch(self, is_known && condition.number != 0);
    if (is_known) {
        return condition.number != 0 ? if_true : if_false;
    }
    return apply(self, "select", (const formula_term[]){condition, if_true, if_false}, 3);
}

static void assign(reader *self, word name, formula_term value) {
    named_term *place = find(self, name.text);
    if (place == &self->locals[MAX_LOCALS]) {
        self->failed = true;
        return;
    }
    if (place->name == NULL) {
        word *kept = &self->local_names[place - self->locals];
        *kept = name;
        place->name = kept->text;
    }
    place->is = value;
}

static formula_term statement(reader *self) {
    const char *start = self->next;
    word name = take_name(self);
    const char *function = take(self, "+=") ? "add" : (take(self, "-=") ? "subtract" : NULL);
    if (function == NULL && (take(self, "==") || !take(self, "="))) {
        self->next = start;
        return conditional(self);
    }
    formula_term value = conditional(self);
    if (function != NULL) {
        value = apply_to_pair(self, function, find(self, name.text)->is, value);
    }
    assign(self, name, value);
    return value;
}

formula_term bt_text_evaluate(const algebra *target, const char *text, named_term *names) {
    reader self = {target, text, names};
    formula_term last;
    do {
        last = statement(&self);
        self.failed |= last.kind == TERM_FAILED;
    } while (take(&self, ";"));
    return self.failed || peek(&self) != '\0' ? (formula_term){TERM_FAILED} : last;
}

bool bt_text_mentions(const char *text, const char *name) {
    for (reader self = {.next = text}; peek(&self) != '\0';) {
        if (!is_in_name(*self.next)) {
            self.next++;
        } else if (strcmp(take_name(&self).text, name) == 0) {
            return true;
        }
    }
    return false;
}
