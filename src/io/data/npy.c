/* The header of an NPY file, versions 1 to 3: a Python dictionary of three fixed keys, such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }. It is parsed, never evaluated. */
#include <string.h>

#include "io/data/reader.h"
#include "io/text.h"

/* NumPy's own limit. The header of an array of numbers needs a few hundred bytes at most. */
enum { MAX_HEADER_BYTES = 10000, MAX_WORD_BYTES = 32 };

/* Skips spaces, and then `token` if that comes next. */
static bool accept(const char **text, const char *token) {
    *text += strspn(*text, " \t\r\n");
    bool found = strncmp(*text, token, strlen(token)) == 0;
    *text += found ? strlen(token) : 0;
    return found;
}

static bool parse_word(const char **text, char word[MAX_WORD_BYTES]) {
    accept(text, "u"); /* Python 2 marked Unicode strings. */
    const char *quote = accept(text, "'") ? "'" : "\"";
    if (quote[0] == '"' && !accept(text, quote)) {
        return false;
    }
    size_t length =
        strspn(*text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_<>|=?[]");
    if (length >= MAX_WORD_BYTES) {
        return false;
    }
    memcpy(word, *text, length);
    word[length] = '\0';
    *text += length;
    return accept(text, quote);
}

/* Counts every axis in the rank, but keeps only as many as a shape holds. */
static bool parse_shape(const char **text, berth_shape *shape) {
    *shape = (berth_shape){0};
    if (!accept(text, "(")) {
        return false;
    }
    while (!accept(text, ")")) {
        size_t digits = strspn(*text, "0123456789");
        if (digits == 0 || digits > 18) {
            return false;
        }
        int64_t size = 0;
        for (size_t i = 0; i < digits; i++) {
            size = size * 10 + (*(*text)++ - '0');
        }
        if (shape->rank < BERTH_MAX_RANK) {
            shape->dims[shape->rank] = size;
        }
        shape->rank++;
        accept(text, "L"); /* Python 2 marked long integers. */
        if (!accept(text, ",")) {
            return accept(text, ")");
        }
    }
    return true;
}

/* The kind and size of a type that NumPy also knows by a letter or a word. The size of a C type is
 * this machine's, as it is for numpy.load(). */
static short_text resolve_alias(const char *type) {
    static const struct {
        const char *aliases;
        char kind;
        size_t size;
    } types[] = {{" ? bool bool_ bool8 ", 'b', 1},
                 {" b byte int8 ", 'i', 1},
                 {" B ubyte uint8 ", 'u', 1},
                 {" h short int16 ", 'i', 2},
                 {" H ushort uint16 ", 'u', 2},
                 {" i intc int32 ", 'i', 4},
                 {" I uintc uint32 ", 'u', 4},
                 {" l long ", 'i', sizeof(long)},
                 {" L ulong ", 'u', sizeof(long)},
                 {" n p int int_ intp ", 'i', sizeof(intptr_t)},
                 {" N P uint uintp ", 'u', sizeof(intptr_t)},
                 {" q longlong int64 ", 'i', 8},
                 {" Q ulonglong uint64 ", 'u', 8},
                 {" e half float16 ", 'f', 2},
                 {" f single float32 ", 'f', 4},
                 {" d double float float_ float64 ", 'f', 8}};
    const short_text word = bt_io_format(" %s ", type);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strstr(types[i].aliases, word.text) != NULL) {
            return bt_io_format("%c%zu", types[i].kind, types[i].size);
        }
    }
    return bt_io_format("%s", type);
}

/* The byte order is this machine's unless the type begins with < or >. */
static berth_status read_type(const reader *self, const char *type, stored_layout *layout) {
    static const struct {
        const char *sizes;
        stored_kind kind;
        char letter;
    } kinds[] = {{"1", STORED_UNSIGNED, 'b'},
                 {"1248", STORED_UNSIGNED, 'u'},
                 {"1248", STORED_SIGNED, 'i'},
                 {"248", STORED_FLOAT, 'f'}};
    const short_text plain = resolve_alias(type + (strspn(type, "<>=|") > 0));
    for (size_t i = 0; strlen(plain.text) == 2 && i < COUNT_OF(kinds); i++) {
        if (plain.text[0] == kinds[i].letter && strchr(kinds[i].sizes, plain.text[1]) != NULL) {
            layout->kind = kinds[i].kind;
            layout->size = (size_t)(plain.text[1] - '0');
            layout->big_endian = type[0] == '>' || (type[0] != '<' && HOST_IS_BIG_ENDIAN);
            return BERTH_OK;
        }
    }
    return FAIL_FILE(self,
                     "its elements are '%s', which is not a real number of up to 64 bits; save it "
                     "with astype('float32')",
                     type);
}

static berth_status parse_dictionary(const reader *self, const char *text, stored_layout *layout) {
    enum { TYPE = 1, ORDER = 2, SHAPE = 4 };
    char type[MAX_WORD_BYTES] = "";
    int seen = 0;
    bool valid = accept(&text, "{");
    while (valid && !accept(&text, "}")) {
        char key[MAX_WORD_BYTES] = "";
        valid = parse_word(&text, key) && accept(&text, ":");
        if (strcmp(key, "descr") == 0) {
            if (accept(&text, "[")) {
                return FAIL_FILE(
                    self, "it holds records with named fields; save a plain array of numbers");
            }
            valid = valid && parse_word(&text, type);
            seen |= TYPE;
        } else if (strcmp(key, "fortran_order") == 0) {
            layout->first_axis_fastest = accept(&text, "True");
            valid = valid && (layout->first_axis_fastest || accept(&text, "False"));
            seen |= ORDER;
        } else {
            valid = valid && strcmp(key, "shape") == 0 && parse_shape(&text, &layout->shape);
            seen |= SHAPE;
        }
        accept(&text, ",");
    }
    if (!valid || seen != (TYPE | ORDER | SHAPE)) {
        return FAIL_FILE(self, "the file is damaged: its NPY header cannot be read");
    }
    if (layout->shape.rank > BERTH_MAX_RANK) {
        return FAIL_FILE(self, "the array has %d axes, and the limit is %d",
                         (int)layout->shape.rank, BERTH_MAX_RANK);
    }
    return read_type(self, type, layout);
}

berth_status bt_io_parse_npy(const reader *self, stored_layout *layout) {
    uint8_t start[4]; /* The end of the magic, then the version. */
    TRY(bt_io_read_header(self, start, sizeof start));
    if (memcmp(start, "PY", 2) != 0 || start[2] < 1 || start[2] > 3) {
        return FAIL_FILE(self, "it is not an NPY file of version 1, 2 or 3");
    }
    uint8_t field[4] = {0};
    TRY(bt_io_read_header(self, field, start[2] == 1 ? 2 : 4));
    size_t length =
        field[0] | (size_t)field[1] << 8 | (size_t)field[2] << 16 | (size_t)field[3] << 24;
    if (length > MAX_HEADER_BYTES) {
        return FAIL_FILE(self, "its NPY header has %zu bytes, and the limit is %d", length,
                         MAX_HEADER_BYTES);
    }
    char header[MAX_HEADER_BYTES + 1];
    TRY(bt_io_read_header(self, header, length));
    header[length] = '\0';
    *layout = (stored_layout){0};
    return parse_dictionary(self, header, layout);
}
