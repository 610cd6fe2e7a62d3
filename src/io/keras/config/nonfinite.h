/* Python's json reads and writes Infinity, -Infinity and NaN, but jansson has only finite numbers.
 * In its values they are stand-ins, which lie far beyond the range of float32. */
#ifndef BERTH_IO_KERAS_CONFIG_NONFINITE_H
#define BERTH_IO_KERAS_CONFIG_NONFINITE_H

#include <jansson.h>

/* As json_real() and json_number_value(), for any number. */
json_t *bt_keras_real(double number);
double bt_keras_number(const json_t *value);

/* As json_loadb() and json_dumps(), for Python's JSON. Call them in the C locale. */
json_t *bt_keras_loadb(const char *text, size_t bytes, size_t flags, json_error_t *error);
char *bt_keras_dumps(const json_t *value, size_t flags);

#endif
