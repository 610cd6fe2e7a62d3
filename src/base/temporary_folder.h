/* Folders that a program makes for itself. Failures set errno. */
#ifndef BERTH_BASE_TEMPORARY_FOLDER_H
#define BERTH_BASE_TEMPORARY_FOLDER_H

#include "base/paths.h"

/* Makes a new private folder in `parent`, or among the system's temporary files if that is NULL. */
bool bt_temporary_folder(const char *parent, const char *prefix, char path[PATH_BYTES]);

/* Removes a file, or a folder and all in it, and says whether it is gone. Links are not followed.
 */
bool bt_remove_tree(const char *path);

#endif
