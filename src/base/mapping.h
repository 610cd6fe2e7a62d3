/* Mapping a file into memory, and making a cheap copy of a large one. Failures set errno. */
#ifndef BERTH_BASE_MAPPING_H
#define BERTH_BASE_MAPPING_H

#include "base/files.h"

/* Maps the first `bytes` for reading, or returns NULL. The file may then be closed. */
void *bt_file_map(int file, size_t bytes);
void bt_file_unmap(void *mapping, size_t bytes);

/* Whether it is marked as read-only for everyone, or is on a disk that is. */
bool bt_file_is_read_only(int file);

/* Makes `copy` share the blocks of `original`, which takes neither time nor space, if the file
 * system can. */
bool bt_file_clone(int original, int copy);

/* Whether a copy of a file would take at most that share of the free space on a folder's disk. A
 * file system that is held in memory has no room. */
bool bt_folder_has_room(const char *folder, int original, double share);

/* What it adds is a hole, where the file system has those. */
bool bt_file_resize(int file, int64_t bytes);

/* The first offset from `offset` on that may not be in a hole, or -1 if only a hole follows. */
int64_t bt_file_skip_hole(int file, int64_t offset);

#endif
