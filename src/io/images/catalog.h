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

/* Finds the images, fills in the result's classes, and warns of what it skips. Free the catalog
 * whether or not this succeeds. */
berth_status bt_catalog_make(catalog *self, bool is_folder);
void bt_catalog_free(catalog *self);

#endif
