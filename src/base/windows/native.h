/* Between Berth's forms and those of Windows: UTF-16 names, handles and error codes. */
#ifndef BERTH_BASE_WINDOWS_NATIVE_H
#define BERTH_BASE_WINDOWS_NATIVE_H

#include <windows.h>

#include "base/files.h"

typedef struct {
    wchar_t text[PATH_BYTES];
} wide_path;

/* One that is too long becomes "", which names nothing. */
wide_path bt_widen(const char *path);

/* The same for a file or a folder, which may then be deeper than MAX_PATH. */
wide_path bt_widen_path(const char *path);

bool bt_narrow(const wchar_t *wide, char path[PATH_BYTES]);

HANDLE bt_handle_of(int file);

/* Passes on whether a call succeeded, and puts the cause of its failure in errno. */
bool bt_succeeded(bool result);

#endif
