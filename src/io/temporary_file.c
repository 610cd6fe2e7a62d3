/* Replaces files by way of a temporary one. */
#include "io/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "io/text.h"

/* With the final slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? 0 : (int)(slash - path) + 1;
}

/* mkstemp() would ignore the umask, which no thread can safely read. */
static berth_status create_temporary(temporary_file *self) {
    static atomic_uint serial;
    char name[PATH_BYTES];
    do {
        errno = ENAMETOOLONG;
        if (snprintf(name, sizeof name, "%.*s.berth-%ld-%u", folder_length(self->target),
                     self->target, (long)getpid(), serial++) < PATH_BYTES) {
            self->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        }
    } while (self->descriptor < 0 && errno == EEXIST);
    if (self->descriptor < 0) {
        return FAIL_ERRNO(self, "write");
    }
    memcpy(self->temporary, name, sizeof name);
    return BERTH_OK;
}

berth_status bt_temporary_open(temporary_file *self, berth_context *context, const char *path) {
    *self = (temporary_file){.context = context, .path = path, .descriptor = -1};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || path[0] == '\0') {
        return FAIL_ERRNO(self, "write");
    }
    if (exists && !S_ISREG(old.st_mode)) {
        return FAIL_FILE(self, "cannot write it: it is a folder or a device, not a file");
    }
    char *resolved = exists ? realpath(path, NULL) : NULL;
    snprintf(self->target, sizeof self->target, "%s", resolved != NULL ? resolved : path);
    free(resolved);
    TRY(create_temporary(self));
    if (exists) {
        fchmod(self->descriptor, old.st_mode & 0777); /* Some file systems have no modes. */
    }
    return BERTH_OK;
}

bool bt_io_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count =
            pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

static bool synchronize(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool done = fsync(descriptor) == 0;
    return close(descriptor) == 0 && done;
}

berth_status bt_temporary_commit(temporary_file *self) {
    bool keeps = self->previous[0] != '\0';
    if (!synchronize(self->temporary) || (keeps && rename(self->target, self->previous) != 0)) {
        return FAIL_ERRNO(self, "write");
    }
    if (rename(self->temporary, self->target) != 0) {
        berth_status status = FAIL_ERRNO(self, "write");
        if (keeps) {
            rename(self->previous, self->target);
        }
        return status;
    }
    self->temporary[0] = '\0';
    /* The file is whole whether or not its folder lets the new name be forced to the disk. */
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(self->target), self->target);
    synchronize(folder);
    return BERTH_OK;
}

void bt_temporary_close(temporary_file *self) {
    if (self->descriptor >= 0) {
        close(self->descriptor);
    }
    if (self->temporary[0] != '\0') {
        unlink(self->temporary);
    }
}

/* libzip's own temporary file has the temporary file's name, a dot and more. */
static bool is_temporary_name(const char *name) {
    int length = 0;
    return sscanf(name, ".berth-%*[0-9]-%*[0-9]%n", &length) == 0 && length > 0 &&
           (name[length] == '\0' || name[length] == '.');
}

void bt_temporary_sweep(berth_context *context, const char *path) {
    const double stale_seconds = 3600;
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    text_list names = {0};
    bt_io_list_folder(context, folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char old[PATH_BYTES];
        struct stat found;
        if (is_temporary_name(names.items[i]) && bt_io_join(folder, names.items[i], old) &&
            lstat(old, &found) == 0 && S_ISREG(found.st_mode) &&
            difftime(time(NULL), found.st_mtime) > stale_seconds) {
            unlink(old);
        }
    }
    bt_texts_free(&names);
}

static berth_status fill(temporary_file *self, void (*print)(FILE *stream, void *subject),
                         void *subject) {
    FILE *stream = fdopen(self->descriptor, "w");
    if (stream == NULL) {
        return FAIL_ERRNO(self, "write");
    }
    self->descriptor = -1;
    locale_t earlier = bt_io_enter_c_locale();
    print(stream, subject);
    bt_io_leave_c_locale(earlier);
    bool failed = ferror(stream) != 0;
    return fclose(stream) != 0 || failed ? FAIL_ERRNO(self, "write") : bt_temporary_commit(self);
}

berth_status bt_io_save_text(berth_context *context, const char *path,
                             void (*print)(FILE *stream, void *subject), void *subject) {
    temporary_file file;
    berth_status status = bt_temporary_open(&file, context, path);
    if (status == BERTH_OK) {
        status = fill(&file, print, subject);
    }
    bt_temporary_close(&file);
    return status;
}

berth_status berth_context_check_writable(berth_context *context, const char *path) {
    HOLD(context);
    if (path == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_context_check_writable: path is NULL");
    }
    temporary_file trial;
    berth_status status = bt_temporary_open(&trial, context, path);
    bt_temporary_close(&trial);
    return status;
}
