/* berth.json: what a .keras file has no place for. docs/files.md describes it. */
#ifndef BERTH_IO_KERAS_RECORD_H
#define BERTH_IO_KERAS_RECORD_H

#include "io/keras/loader.h"

/* The version that is written, and the latest that is read. */
enum { FORMAT_VERSION = 1 };

/* NULL if a name is not UTF-8, or memory ran out. */
json_t *bt_record_describe(const berth_model *model, const berth_position *position);

/* Fails for a format that this version cannot read. */
berth_status bt_record_check(const loader *self, json_t *record);

/* Gives the loader's model what the record holds. */
berth_status bt_record_apply(loader *self, json_t *record);

#endif
