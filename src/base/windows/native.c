/* Converts names, handles and error codes. */
#include "base/windows/native.h"

#include <errno.h>
#include <io.h>

/* Unless the machine is set up otherwise, a long path must be whole and begin with \\?\. */
static void lengthen(wide_path *path) {
    enum { LONGEST_PLAIN = MAX_PATH - 13, PREFIX = 8 }; /* A folder leaves room for an 8.3 name. */
    wide_path whole;
    DWORD length = GetFullPathNameW(path->text, PATH_BYTES - PREFIX, whole.text, NULL);
    if (length == 0 || length >= PATH_BYTES - PREFIX) {
        return;
    }
    if (wcsncmp(whole.text, L"\\\\?\\", 4) == 0) { /* After which neither "/" nor "." would do. */
        *path = whole;
        return;
    }
    if (length <= LONGEST_PLAIN) {
        return;
    }
    bool is_shared = whole.text[0] == L'\\';
    wcscat(wcscpy(path->text, is_shared ? L"\\\\?\\UNC" : L"\\\\?\\"), whole.text + is_shared);
}

/* Bytes that are not UTF-8 are read in the process's code page, in which main() gets its words. */
wide_path bt_widen(const char *path) {
    wide_path wide;
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide.text, PATH_BYTES) == 0 &&
        MultiByteToWideChar(CP_ACP, 0, path, -1, wide.text, PATH_BYTES) == 0) {
        wide.text[0] = L'\0';
    }
    return wide;
}

wide_path bt_widen_path(const char *path) {
    wide_path wide = bt_widen(path);
    lengthen(&wide);
    return wide;
}

bool bt_narrow(const wchar_t *wide, char path[PATH_BYTES]) {
    return bt_succeeded(WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, PATH_BYTES, NULL, NULL));
}

HANDLE bt_handle_of(int file) {
    return (HANDLE)_get_osfhandle(file); /* NOLINT(performance-no-int-to-ptr): it is one. */
}

static int errno_of(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    default:
        return EIO;
    }
}

bool bt_succeeded(bool result) {
    if (!result) {
        errno = errno_of(GetLastError());
    }
    return result;
}
