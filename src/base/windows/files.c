/* Files on Windows, through its UTF-16 calls. */
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "base/windows/native.h"

/* A FILETIME counts tenths of a microsecond since 1601. */
enum { TICKS_PER_SECOND = 10000000, NANOSECONDS_PER_TICK = 100 };
static const int64_t seconds_until_1970 = 11644473600;

/* A virus scanner or an indexer holds a new file for a moment, and it cannot be replaced then. */
enum { RENAME_TRIES = 20, RENAME_PAUSE_MS = 50 };

/* As on POSIX, an open file stays free for others to read, write, rename and remove. */
static HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    HANDLE handle = CreateFileW(bt_widen_path(path).text, access,
                                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                                disposition, flags, NULL);
    return bt_succeeded(handle != INVALID_HANDLE_VALUE) ? handle : NULL;
}

/* A folder opens only with this flag. */
static HANDLE open_existing(const char *path, DWORD access, DWORD flags) {
    return open_handle(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
}

static int64_t join_halves(DWORD high, DWORD low) {
    return (int64_t)((uint64_t)high << 32 | low);
}

static file_facts inspect_handle(HANDLE handle) {
    if (GetFileType(handle) != FILE_TYPE_DISK) {
        return (file_facts){PATH_OTHER};
    }
    BY_HANDLE_FILE_INFORMATION found;
    if (!bt_succeeded(GetFileInformationByHandle(handle, &found))) {
        return (file_facts){PATH_MISSING};
    }
    int64_t ticks =
        join_halves(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime);
    return (file_facts){
        .kind = (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? PATH_FOLDER : PATH_FILE,
        .bytes = join_halves(found.nFileSizeHigh, found.nFileSizeLow),
        .changed = ticks / TICKS_PER_SECOND - seconds_until_1970,
        .changed_nanoseconds = ticks % TICKS_PER_SECOND * NANOSECONDS_PER_TICK,
        .volume = found.dwVolumeSerialNumber,
        .number = (uint64_t)join_halves(found.nFileIndexHigh, found.nFileIndexLow),
        .permissions = found.dwFileAttributes};
}

static file_facts inspect(const char *path, DWORD flags) {
    HANDLE handle = open_existing(path, FILE_READ_ATTRIBUTES, flags);
    if (handle == NULL) {
        return (file_facts){PATH_MISSING};
    }
    file_facts facts = inspect_handle(handle);
    CloseHandle(handle);
    return facts;
}

file_facts bt_path_inspect(const char *path) {
    return inspect(path, 0);
}

file_facts bt_path_inspect_link(const char *path) {
    file_facts facts = inspect(path, FILE_FLAG_OPEN_REPARSE_POINT);
    facts.kind = (facts.permissions & FILE_ATTRIBUTE_REPARSE_POINT) != 0 ? PATH_OTHER : facts.kind;
    return facts;
}

/* The result begins with \\?\, after which Windows takes neither "/" nor "." in a path. */
bool bt_path_resolve(const char *path, char resolved[PATH_BYTES]) {
    HANDLE handle = open_existing(path, FILE_READ_ATTRIBUTES, 0);
    if (handle == NULL) {
        return false;
    }
    wide_path wide;
    DWORD length = GetFinalPathNameByHandleW(handle, wide.text, PATH_BYTES, VOLUME_NAME_DOS);
    CloseHandle(handle);
    if (!bt_succeeded(length > 0 && length < PATH_BYTES)) {
        return false;
    }
    bool is_shared = wcsncmp(wide.text, L"\\\\?\\UNC\\", 8) == 0;
    wide.text[6] = is_shared ? L'\\' : wide.text[6];
    return bt_narrow(wide.text + (is_shared ? 6 : 4), resolved);
}

/* Only an attempt tells what an access list allows. For a folder this right is FILE_ADD_FILE.
 * Another program that holds the file may let go of it before it is to be replaced. */
bool bt_path_is_writable(const char *path) {
    HANDLE handle = open_existing(path, FILE_WRITE_DATA, 0);
    return handle != NULL ? CloseHandle(handle) : GetLastError() == ERROR_SHARING_VIOLATION;
}

bool bt_path_rename(const char *from, const char *to) {
    for (int tries = 1;; tries++) {
        bool moved = bt_succeeded(MoveFileExW(bt_widen_path(from).text, bt_widen_path(to).text,
                                              MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
        if (moved || errno != EACCES || tries == RENAME_TRIES) {
            return moved;
        }
        Sleep(RENAME_PAUSE_MS);
    }
}

void bt_path_remove(const char *path) {
    DeleteFileW(bt_widen_path(path).text);
}

void bt_path_touch(const char *path) {
    HANDLE handle = open_existing(path, FILE_WRITE_ATTRIBUTES, 0);
    if (handle != NULL) {
        FILETIME now;
        GetSystemTimeAsFileTime(&now);
        SetFileTime(handle, NULL, NULL, &now);
        CloseHandle(handle);
    }
}

/* A new file takes its folder's access list, and a user's own folders are private. */
static const struct {
    DWORD access;
    DWORD disposition;
    int flags;
    const char *letters;
} modes[] = {[OPEN_READ] = {GENERIC_READ, OPEN_EXISTING, _O_RDONLY, "rb"},
             [OPEN_READ_AT_ONCE] = {GENERIC_READ, OPEN_EXISTING, _O_RDONLY, "rb"},
             [OPEN_OVERWRITE] = {GENERIC_WRITE, CREATE_ALWAYS, _O_WRONLY, "wb"},
             [OPEN_APPEND] = {GENERIC_WRITE, OPEN_ALWAYS, _O_WRONLY | _O_APPEND, "ab"},
             [OPEN_NEW] = {GENERIC_READ | GENERIC_WRITE, CREATE_NEW, _O_RDWR, "wb"},
             [OPEN_NEW_PRIVATE] = {GENERIC_READ | GENERIC_WRITE, CREATE_NEW, _O_RDWR, "wb"}};

int bt_file_open(const char *path, open_mode mode) {
    HANDLE handle = open_handle(path, modes[mode].access, modes[mode].disposition, 0);
    if (handle == NULL) {
        int cause = errno;
        errno = cause == EACCES && kind_of_path(path) == PATH_FOLDER ? EISDIR : cause;
        return NO_FILE;
    }
    int file = _open_osfhandle((intptr_t)handle, modes[mode].flags | _O_BINARY | _O_NOINHERIT);
    if (file == NO_FILE) {
        CloseHandle(handle);
    }
    return file;
}

void bt_file_close(int file) {
    int cause = errno;
    if (file != NO_FILE) {
        _close(file);
    }
    errno = cause;
}

file_facts bt_file_inspect(int file) {
    return inspect_handle(bt_handle_of(file));
}

static OVERLAPPED place_at(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

int64_t bt_file_read_at(int file, void *data, size_t bytes, uint64_t offset) {
    OVERLAPPED place = place_at(offset);
    DWORD count = 0;
    bool done = ReadFile(bt_handle_of(file), data, (DWORD)one_transfer(bytes), &count, &place);
    return bt_succeeded(done || GetLastError() == ERROR_HANDLE_EOF) ? (int64_t)count : -1;
}

bool bt_file_write_at(int file, const void *data, size_t bytes, uint64_t offset) {
    DWORD count = 0;
    for (size_t done = 0; done < bytes; done += count) {
        OVERLAPPED place = place_at(offset + done);
        if (!bt_succeeded(WriteFile(bt_handle_of(file), (const char *)data + done,
                                    (DWORD)one_transfer(bytes - done), &count, &place))) {
            return false;
        }
    }
    return true;
}

bool bt_file_sync(int file) {
    return bt_succeeded(FlushFileBuffers(bt_handle_of(file)));
}

/* The access list is the folder's, so only these attributes carry over. */
void bt_file_copy_permissions(int file, const file_facts *other) {
    DWORD kept = other->permissions & (FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM);
    FILE_BASIC_INFO change = {.FileAttributes = kept | FILE_ATTRIBUTE_ARCHIVE};
    SetFileInformationByHandle(bt_handle_of(file), FileBasicInfo, &change, sizeof change);
}

FILE *bt_file_stream(int file, open_mode mode) {
    FILE *stream = file == NO_FILE ? NULL : _fdopen(file, modes[mode].letters);
    if (stream == NULL) {
        bt_file_close(file);
    }
    return stream;
}

bool bt_stream_seek(FILE *stream, int64_t offset) {
    return _fseeki64(stream, offset, SEEK_SET) == 0;
}

/* The C library has no word for one of the two ways in which Windows says so. */
bool bt_pipe_was_closed(void) {
    return errno == EPIPE || (errno == EINVAL && _doserrno == ERROR_NO_DATA);
}

bool bt_folder_create(const char *path) {
    return bt_succeeded(CreateDirectoryW(bt_widen_path(path).text, NULL));
}

bool bt_folder_remove(const char *path) {
    return bt_succeeded(RemoveDirectoryW(bt_widen_path(path).text));
}

static bool add_name(text_list *names, const wchar_t *wide) {
    char name[PATH_BYTES];
    errno = ENOMEM;
    return wcscmp(wide, L".") == 0 || wcscmp(wide, L"..") == 0 ||
           (bt_narrow(wide, name) && bt_texts_add(names, name));
}

bool bt_folder_list(const char *path, text_list *names) {
    char pattern[PATH_BYTES];
    if (!bt_path_join(path, "*", pattern)) {
        return false;
    }
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(bt_widen_path(pattern).text, &found);
    if (search == INVALID_HANDLE_VALUE) {
        return bt_succeeded(GetLastError() == ERROR_FILE_NOT_FOUND); /* An empty drive. */
    }
    bool added = true;
    do {
        added = add_name(names, found.cFileName);
    } while (added && FindNextFileW(search, &found));
    bool whole = added && bt_succeeded(GetLastError() == ERROR_NO_MORE_FILES);
    FindClose(search);
    return whole;
}

/* bt_path_rename() has waited for the disk. */
void bt_folder_sync(const char *path) {
    (void)path;
}

static const char *keep_path(const wide_path *wide, DWORD length, region *memory) {
    char path[PATH_BYTES];
    bool is_whole = length > 0 && length < PATH_BYTES && bt_narrow(wide->text, path);
    return is_whole ? bt_region_copy(memory, path) : NULL;
}

const char *bt_path_variable(const char *name, region *memory) {
    wide_path value;
    return keep_path(&value, GetEnvironmentVariableW(bt_widen(name).text, value.text, PATH_BYTES),
                     memory);
}

const char *bt_user_cache_folder(region *memory) {
    return bt_path_variable("LOCALAPPDATA", memory);
}

const char *bt_temporary_files_folder(region *memory) {
    wide_path usual;
    const char *chosen = bt_path_variable("TMPDIR", memory);
    if (chosen == NULL) {
        chosen = keep_path(&usual, GetTempPathW(PATH_BYTES, usual.text), memory);
    }
    return chosen != NULL ? chosen : ".";
}

const char *bt_scratch_folder(region *memory) {
    return bt_temporary_files_folder(memory);
}
