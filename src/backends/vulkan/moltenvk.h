/* Where a Mac has Vulkan. The system looks in none of those places by itself. */
#ifndef BERTH_BACKENDS_VULKAN_MOLTENVK_H
#define BERTH_BACKENDS_VULKAN_MOLTENVK_H

#include "base/files.h"

/* Finds the library to open: a loader that has MoltenVK beside it, or else MoltenVK itself, which
 * can stand in for one. `sdk` and `home` may be NULL, and `root` is "" except in tests. */
bool bt_vulkan_find_on_mac(const char *root, const char *sdk, const char *home,
                           char path[PATH_BYTES]);

#endif
