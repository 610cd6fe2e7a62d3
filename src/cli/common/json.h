/* Builds JSON with Jansson from values that it would otherwise refuse, and prints it. */
#ifndef BERTH_CLI_COMMON_JSON_H
#define BERTH_CLI_COMMON_JSON_H

#include <jansson.h>

#include "cli/common/program.h"

/* A string. If the text is not UTF-8, as a driver's may not be, its other bytes become '?'. */
json_t *text_value(const char *text);

/* The same, or null for NULL. */
json_t *optional_text(const char *text);

/* A number, or null for an infinity or a NaN. */
json_t *number_value(double number);

/* Appends to an array. If either is NULL both are released and NULL is returned, so that running
 * out of memory anywhere in a document leaves no document, and not a shorter one. */
json_t *append_value(json_t *array, json_t *value);

/* An array of the sizes. */
json_t *shape_value(berth_shape shape);

/* An object with a number for each score. */
json_t *scores_value(const berth_scores *scores);

/* An array with an object for each device. */
json_t *devices_value(const berth_device_info *const *list, size_t count);

/* Prints a document to standard output, and releases it. */
outcome print_document(json_t *document);

#endif
