/* Files on POSIX systems. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for realpath(). */

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static file_facts facts_of(int result, const struct stat *status) {
    if (result != 0) {
        return (file_facts){PATH_MISSING};
    }
    path_kind kind = S_ISDIR(status->st_mode) ? PATH_FOLDER : PATH_OTHER;
    return (file_facts){.kind = S_ISREG(status->st_mode) ? PATH_FILE : kind,
                        .bytes = status->st_size,
                        .changed = status->st_mtim.tv_sec,
                        .changed_nanoseconds = status->st_mtim.tv_nsec,
                        .volume = (uint64_t)status->st_dev,
                        .number = status->st_ino,
                        .permissions = status->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)};
}

file_facts bt_path_inspect(const char *path) {
    struct stat status;
    return facts_of(stat(path, &status), &status);
}

file_facts bt_path_inspect_link(const char *path) {
    struct stat status;
    return facts_of(lstat(path, &status), &status);
}

bool bt_path_resolve(const char *path, char resolved[PATH_BYTES]) {
    char *found = realpath(path, NULL);
    bool fits = found != NULL && snprintf(resolved, PATH_BYTES, "%s", found) < PATH_BYTES;
    free(found);
    return fits;
}

bool bt_path_is_writable(const char *path) {
    return access(path, bt_path_inspect(path).kind == PATH_FOLDER ? W_OK | X_OK : W_OK) == 0;
}

bool bt_path_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

void bt_path_remove(const char *path) {
    unlink(path);
}

void bt_path_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

static const struct {
    int flags;
    const char *letters;
} modes[] = {[OPEN_READ] = {O_RDONLY, "r"},
             [OPEN_READ_AT_ONCE] = {O_RDONLY | O_NONBLOCK, "r"},
             [OPEN_OVERWRITE] = {O_WRONLY | O_CREAT | O_TRUNC, "w"},
             [OPEN_APPEND] = {O_WRONLY | O_CREAT | O_APPEND, "a"},
             [OPEN_NEW] = {O_RDWR | O_CREAT | O_EXCL, "w"},
             [OPEN_NEW_PRIVATE] = {O_RDWR | O_CREAT | O_EXCL, "w"}};

int bt_file_open(const char *path, open_mode mode) {
    return open(path, modes[mode].flags | O_CLOEXEC, mode == OPEN_NEW_PRIVATE ? 0600 : 0666);
}

void bt_file_close(int file) {
    int cause = errno;
    if (file != NO_FILE) {
        close(file);
    }
    errno = cause;
}

file_facts bt_file_inspect(int file) {
    struct stat status;
    return facts_of(fstat(file, &status), &status);
}

int64_t bt_file_read_at(int file, void *data, size_t bytes, uint64_t offset) {
    ssize_t count = 0;
    do {
        count = pread(file, data, one_transfer(bytes), (off_t)offset);
    } while (count < 0 && errno == EINTR);
    return count;
}

bool bt_file_write_at(int file, const void *data, size_t bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pwrite(file, (const char *)data + done, one_transfer(bytes - done),
                               (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

void bt_file_copy_permissions(int file, const file_facts *other) {
    fchmod(file, (mode_t)other->permissions);
}

FILE *bt_file_stream(int file, open_mode mode) {
    FILE *stream = file == NO_FILE ? NULL : fdopen(file, modes[mode].letters);
    if (stream == NULL) {
        bt_file_close(file);
    }
    return stream;
}

bool bt_stream_seek(FILE *stream, int64_t offset) {
    return fseeko(stream, (off_t)offset, SEEK_SET) == 0;
}

bool bt_pipe_was_closed(void) {
    return errno == EPIPE;
}

bool bt_folder_create(const char *path) {
    return mkdir(path, S_IRWXU) == 0;
}

bool bt_folder_remove(const char *path) {
    return rmdir(path) == 0;
}

/* Returns the cause of a failure, or 0. */
static int read_names(DIR *folder, text_list *names) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) {
            return errno;
        }
        bool is_link = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        if (!is_link && !bt_texts_add(names, entry->d_name)) {
            return ENOMEM;
        }
    }
}

bool bt_folder_list(const char *path, text_list *names) {
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }
    int cause = read_names(folder, names);
    closedir(folder);
    errno = cause;
    return cause == 0;
}

void bt_folder_sync(const char *path) {
    int folder = bt_file_open(path, OPEN_READ);
    if (folder != NO_FILE) {
        fsync(folder);
        close(folder);
    }
}

const char *bt_path_variable(const char *name, region *memory) {
    (void)memory;
    return bt_os_variable(name);
}

const char *bt_temporary_files_folder(region *memory) {
    const char *chosen = bt_path_variable("TMPDIR", memory);
    return chosen != NULL ? chosen : "/tmp";
}

/* /tmp is often in memory. */
const char *bt_scratch_folder(region *memory) {
    const char *chosen = bt_path_variable("TMPDIR", memory);
    return chosen != NULL ? chosen : "/var/tmp";
}
