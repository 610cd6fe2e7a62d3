/* The image files under a folder, with their classes. */
#ifndef BERTH_IO_IMAGES_CATALOG_H
#define BERTH_IO_IMAGES_CATALOG_H

#include "io/data/data.h"
#include "io/text.h"

typedef struct {
    const char *path;
    int32_t class_number;
    double place; /* In its class, from 0 to 1. */
} catalog_entry;

/* It begins as zeros. */
typedef struct {
    text_list paths;
    catalog_entry *entries; /* One for each path, with the classes spread evenly through them. */
} image_list;

typedef struct {
    berth_context *context;
    const char *path;
    data_load *load;
    image_list parts[2]; /* For training and for testing. */
    size_t strays;
    short_text first_stray;
} catalog;

typedef enum { PART_TRAINING, PART_VALIDATION, PART_TEST, PART_NONE } data_part;

/* parts.c */
data_part bt_part_of_name(const char *name);

/* The length of the words with which all begin, as "chest_" in "chest_train" and "chest_test". */
size_t bt_shared_prefix(const text_list *names);

/* Finds the images, fills in the result's classes, and warns of what it skips. Free the catalog
 * whether or not this succeeds. */
berth_status bt_catalog_make(catalog *self, bool is_folder);
void bt_catalog_free(catalog *self);

#endif
