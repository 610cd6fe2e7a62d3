/* Exchanges Python's words for the numbers that are not finite with their stand-ins. */
#include "io/keras/config/nonfinite.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "io/report.h"

typedef struct {
    const char *word;
    double number;
    double stand_in;
    const char *digits; /* The stand-in's. */
} special;

static const special specials[] = {
    {"Infinity", INFINITY, 0x1p1023, "8.9884656743115795e307"},
    {"-Infinity", -INFINITY, -0x1p1023, "-8.9884656743115795e307"},
    {"NaN", NAN, 0x1p1022, "4.4942328371557898e307"},
};

json_t *bt_keras_real(double number) {
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (number == specials[i].number || (isnan(number) && isnan(specials[i].number))) {
            return json_real(specials[i].stand_in);
        }
    }
    return json_real(number);
}

double bt_keras_number(const json_t *value) {
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (json_number_value(value) == specials[i].stand_in) {
            return specials[i].number;
        }
    }
    return json_number_value(value);
}

static bool is_in_word(char letter) {
    return letter != '\0' && strchr("\"[]{},: \t\r\n", letter) == NULL;
}

/* The length of the string, the word or number, or else the one character that `text` begins with.
 */
static size_t token_length(const char *text, size_t bytes) {
    size_t length = 1;
    if (text[0] == '"') {
        while (length < bytes && text[length] != '"') {
            length += text[length] == '\\' ? 2 : 1;
        }
        return length < bytes ? length + 1 : bytes;
    }
    while (is_in_word(text[0]) && length < bytes && is_in_word(text[length])) {
        length++;
    }
    return length;
}

/* Each gives what takes a token's place, or NULL. */
typedef const char *(*respelling)(const char *token, size_t length);

static const char *word_to_digits(const char *token, size_t length) {
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (length == strlen(specials[i].word) && memcmp(token, specials[i].word, length) == 0) {
            return specials[i].digits;
        }
    }
    return NULL;
}

/* It goes by the value, since the digits depend on jansson's version. */
static const char *digits_to_word(const char *token, size_t length) {
    double number = memchr(token, 'e', length) != NULL ? strtod(token, NULL) : 0;
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (number == specials[i].stand_in) {
            return specials[i].word;
        }
    }
    return NULL;
}

typedef struct {
    size_t read;
    size_t written;
} progress;

/* Goes on until at least `limit` bytes are written. Without `result` it only counts them. */
static progress respell(const char *text, size_t bytes, respelling change, char *result,
                        size_t limit) {
    progress done = {0};
    while (done.read < bytes && done.written < limit) {
        const char *token = text + done.read;
        size_t length = token_length(token, bytes - done.read);
        const char *other = change(token, length);
        size_t new_length = other != NULL ? strlen(other) : length;
        for (size_t i = 0; result != NULL && i < new_length; i++) {
            result[done.written + i] = (other != NULL ? other : token)[i];
        }
        done.read += length;
        done.written += new_length;
    }
    return done;
}

/* A string for free(), or NULL. */
static char *respell_all(const char *text, size_t bytes, respelling change, size_t *new_bytes) {
    *new_bytes = respell(text, bytes, change, NULL, SIZE_MAX).written;
    char *result = *new_bytes < SIZE_MAX ? calloc(*new_bytes + 1, 1) : NULL;
    respell(text, bytes, change, result, SIZE_MAX);
    return result;
}

json_t *bt_keras_loadb(const char *text, size_t bytes, size_t flags, json_error_t *error) {
    size_t plain_bytes = 0;
    char *plain = respell_all(text, bytes, word_to_digits, &plain_bytes);
    if (plain == NULL) {
        *error = (json_error_t){.text[JSON_ERROR_TEXT_LENGTH - 1] = json_error_out_of_memory};
        return NULL;
    }
    json_t *value = json_loadb(plain, plain_bytes, flags, error);
    free(plain);
    if (value == NULL) {
        progress before = respell(text, bytes, word_to_digits, NULL, (size_t)error->position);
        error->position -= (int)(before.written - before.read);
    }
    return value;
}

char *bt_keras_dumps(const json_t *value, size_t flags) {
    char *plain = json_dumps(value, flags);
    size_t bytes = 0;
    char *text = plain == NULL ? NULL : respell_all(plain, strlen(plain), digits_to_word, &bytes);
    free(plain);
    return text;
}
