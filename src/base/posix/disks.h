/* What the POSIX code needs to know of disks, and only linux/ or macos/ can tell. */
#ifndef BERTH_BASE_POSIX_DISKS_H
#define BERTH_BASE_POSIX_DISKS_H

#include <stdbool.h>

bool bt_folder_is_in_memory(const char *folder);

#endif
