/* Replaces files by renaming a new one over them. */
#include "base/temporary_file.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/os.h"

enum { STALE_SECONDS = 3600 };

/* mkstemp() would ignore the umask, which no thread can safely read. Each library has its own
 * `serial`, so a name may well be taken. Without a file, `path` is "". */
static int create_in(const char *folder, open_mode mode, char path[PATH_BYTES]) {
    static atomic_uint serial;
    int file = NO_FILE;
    do {
        char name[64];
        snprintf(name, sizeof name, ".berth-%ld-%u", bt_os_process_id(), serial++);
        file = bt_path_join(folder, name, path) ? bt_file_open(path, mode) : NO_FILE;
    } while (file == NO_FILE && errno == EEXIST);
    if (file == NO_FILE) {
        path[0] = '\0';
    }
    return file;
}

static bool create_beside(temporary_file *self, const char *target, open_mode mode) {
    char folder[PATH_BYTES];
    bt_path_folder(target, folder);
    errno = ENAMETOOLONG;
    if (snprintf(self->target, sizeof self->target, "%s", target) < PATH_BYTES) {
        self->descriptor = create_in(folder, mode, self->temporary);
    }
    return self->descriptor != NO_FILE;
}

bool bt_temporary_open(temporary_file *self, const char *path) {
    *self = (temporary_file){NO_FILE, .is_durable = true};
    file_facts old = bt_path_inspect(path);
    if (old.kind == PATH_MISSING) {
        return errno == ENOENT && path[0] != '\0' && create_beside(self, path, OPEN_NEW);
    }
    if (old.kind != PATH_FILE) {
        errno = EISDIR;
        return false;
    }
    char resolved[PATH_BYTES];
    if (!bt_path_is_writable(path) ||
        !create_beside(self, bt_path_resolve(path, resolved) ? resolved : path, OPEN_NEW)) {
        return false;
    }
    bt_file_copy_permissions(self->descriptor, &old);
    return true;
}

bool bt_temporary_open_cached(temporary_file *self, const char *path) {
    *self = (temporary_file){NO_FILE};
    return create_beside(self, path, OPEN_NEW_PRIVATE);
}

FILE *bt_temporary_stream(temporary_file *self) {
    self->stream = bt_file_stream(self->descriptor, OPEN_NEW);
    self->descriptor = self->stream != NULL ? self->descriptor : NO_FILE;
    return self->stream;
}

static bool close_file(temporary_file *self) {
    bool closed = self->stream == NULL || fclose(self->stream) == 0;
    bt_file_close(self->stream == NULL ? self->descriptor : NO_FILE);
    self->stream = NULL;
    self->descriptor = NO_FILE;
    return closed;
}

static bool finish_writing(temporary_file *self) {
    return (self->stream == NULL || (fflush(self->stream) == 0 && !ferror(self->stream))) &&
           (!self->is_durable || bt_file_sync(self->descriptor)) && close_file(self);
}

bool bt_temporary_commit(temporary_file *self) {
    bool keeps = self->previous[0] != '\0';
    if (!finish_writing(self) || (keeps && !bt_path_rename(self->target, self->previous))) {
        return false;
    }
    if (!bt_path_rename(self->temporary, self->target)) {
        int cause = errno;
        if (keeps) {
            bt_path_rename(self->previous, self->target);
        }
        errno = cause;
        return false;
    }
    self->temporary[0] = '\0';
    if (self->is_durable) {
        char folder[PATH_BYTES];
        bt_path_folder(self->target, folder);
        bt_folder_sync(folder);
    }
    return true;
}

void bt_temporary_close(temporary_file *self) {
    int cause = errno;
    close_file(self);
    if (self->temporary[0] != '\0') {
        bt_path_remove(self->temporary);
    }
    errno = cause;
}

bool bt_is_temporary_name(const char *name) {
    int length = 0;
    return sscanf(name, ".berth-%*[0-9]-%*[0-9]%n", &length) == 0 && length > 0 &&
           name[length] == '\0';
}

static bool is_stale(const char *path) {
    file_facts facts = bt_path_inspect_link(path);
    return facts.kind == PATH_FILE && (int64_t)time(NULL) - facts.changed > STALE_SECONDS;
}

void bt_temporary_sweep(const char *path) {
    char folder[PATH_BYTES];
    bt_path_folder(path, folder);
    text_list names = {0};
    bt_folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char old[PATH_BYTES];
        if (bt_is_temporary_name(names.items[i]) && bt_path_join(folder, names.items[i], old) &&
            is_stale(old)) {
            bt_path_remove(old);
        }
    }
    bt_texts_free(&names);
}

int bt_unnamed_file(const char *folder) {
    char path[PATH_BYTES];
    int file = create_in(folder, OPEN_NEW_PRIVATE, path);
    if (file != NO_FILE) {
        bt_path_remove(path);
    }
    return file;
}
