/* Reads the cases that case.py writes. Anything amiss in one fails the test. */
#ifndef BERTH_TESTS_KERAS_CASE_FILE_H
#define BERTH_TESTS_KERAS_CASE_FILE_H

#include <jansson.h>

#include "berth/io.h"
#include "support/support.h"

typedef struct {
    berth_array *items;
    size_t count;
} array_list;

typedef struct {
    array_list inputs;
    array_list targets;
    array_list sample_weights;
} case_data;

typedef struct {
    berth_model *model;
    json_t *record; /* All of NAME.json. */
    case_data training;
    case_data validation;
    array_list predictions;
    array_list changes; /* One for each of the model's weights, or none. */
} case_file;

typedef struct {
    char text[1024];
} file_path;

/* Frees a list with the elements of its arrays. */
void free_arrays(array_list *list);

file_path case_path(const char *folder, const char *name, const char *extension);

/* The names of a folder's cases, in order, as a JSON array that is never empty. */
json_t *list_cases(const char *folder);

/* `file` starts as zeros, and can be closed even if opening it failed. */
void open_case(case_file *file, berth_context *context, const char *folder, const char *name);
void close_case(case_file *file);

/* The part of opening a case that leaves its model alone. */
void read_record(case_file *file, const char *path);

/* A member of an object as a number, or `absent`. */
double number_at(const json_t *object, const char *key, double absent);

/* A member of an object as text, or `absent`. */
const char *text_at(const json_t *object, const char *key, const char *absent);

/* custom_objects.c: those that the cases use. */
void register_custom_objects(berth_context *context);

#endif
