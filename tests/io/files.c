/* Folders for tests, and reading and altering the files in them. */
#include "io/files.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>
#include <zip.h>
#include <zlib.h>

#include "support/folder.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static void note_warning(void *user, berth_log_level level, const char *message) {
    workspace *self = user;
    if (level == BERTH_LOG_WARNING) {
        bt_text_append(self->warnings, sizeof self->warnings, "%s\n", message);
    }
}

int set_up_workspace(void **state) {
    workspace *self = test_memory(1, sizeof *self);
    *self = (workspace){0};
    *state = self;
    berth_context_options options = berth_context_defaults();
    options.log = note_warning;
    options.log_user = self;
    return !bt_temporary_folder(NULL, "berth-test", self->folder) || chdir(self->folder) != 0 ||
           berth_context_create(&options, &self->context) != BERTH_OK;
}

int count_files(void) {
    DIR *folder = opendir(".");
    EXPECT(folder != NULL, "the test's folder is gone");
    int count = 0;
    for (const struct dirent *file = readdir(folder); file != NULL; file = readdir(folder)) {
        count += strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0;
    }
    closedir(folder);
    return count;
}

int tear_down_workspace(void **state) {
    workspace *self = *state;
    int failed = chdir("/") != 0 || !bt_remove_tree(self->folder);
    berth_context_destroy(self->context);
    free(self);
    return failed;
}

contents read_file(const char *path) {
    gzFile file = gzopen(path, "rb");
    EXPECT(file != NULL, "cannot open %s", path);
    char *bytes = test_memory(MAX_FILE_BYTES + 1, 1);
    int size = gzread(file, bytes, MAX_FILE_BYTES);
    gzclose(file);
    EXPECT_BETWEEN(size, 0, MAX_FILE_BYTES - 1);
    return (contents){bytes, (size_t)size};
}

void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    EXPECT(file != NULL && fwrite(data, 1, size, file) == size, "cannot write %s", path);
    assert_int_equal(fclose(file), 0);
}

void expect_text(const char *path, const char *text) {
    contents file = read_file(path);
    assert_string_equal(file.bytes, text);
    free(file.bytes);
}

void fetch(const char *name) {
    char path[4096];
    int length = snprintf(path, sizeof path, "%s/%s.gz", FIXTURES, name);
    if (access(path, F_OK) != 0) {
        path[length - 3] = '\0';
    }
    contents file = read_file(path);
    write_file(name, file.bytes, file.size);
    free(file.bytes);
}

contents read_entry(const char *path, const char *name) {
    zip_t *zip = zip_open(path, ZIP_RDONLY | ZIP_CHECKCONS, NULL);
    zip_file_t *entry = zip == NULL ? NULL : zip_fopen(zip, name, 0);
    EXPECT(entry != NULL, "%s has no %s", path, name);
    char *bytes = test_memory(MAX_FILE_BYTES + 1, 1);
    zip_int64_t size = zip_fread(entry, bytes, MAX_FILE_BYTES);
    zip_fclose(entry);
    zip_discard(zip);
    EXPECT_BETWEEN(size, 0, MAX_FILE_BYTES - 1);
    return (contents){bytes, (size_t)size};
}

void write_entry(const char *path, const char *name, const void *data, size_t size) {
    zip_t *zip = zip_open(path, 0, NULL);
    EXPECT(zip != NULL, "%s is not a zip", path);
    if (data == NULL) {
        assert_int_equal(zip_delete(zip, (zip_uint64_t)zip_name_locate(zip, name, 0)), 0);
    } else {
        zip_source_t *source = zip_source_buffer(zip, data, size, false);
        zip_int64_t index = zip_file_add(zip, name, source, ZIP_FL_OVERWRITE);
        assert_int_equal(zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_DEFLATE, 1), 0);
    }
    assert_int_equal(zip_close(zip), 0);
}

void edit(const char *path, const char *name, const char *old, const char *replacement) {
    contents text = name == NULL ? read_file(path) : read_entry(path, name);
    char *place = strstr(text.bytes, old);
    EXPECT(place != NULL, "%s does not hold %s", path, old);
    char *edited = test_memory(text.size + strlen(replacement) + 1, 1);
    size_t size = (size_t)sprintf(edited, "%.*s%s%s", (int)(place - text.bytes), text.bytes,
                                  replacement, place + strlen(old));
    if (name == NULL) {
        write_file(path, edited, size);
    } else {
        write_entry(path, name, edited, size);
    }
    free(edited);
    free(text.bytes);
}

berth_load_options fixture_options(void) {
    static const berth_shape shapes[] = {{3, {4, 5, 2}}, {1, {3}}};
    berth_load_options options = berth_load_defaults();
    options.input_shapes = shapes;
    options.input_count = COUNT_OF(shapes);
    return options;
}

berth_status try_load(berth_context *context, const char *path) {
    berth_load_options options = fixture_options();
    berth_model *model = NULL;
    berth_status status = berth_model_load(context, path, &options, &model);
    assert_true((status == BERTH_OK) == (model != NULL));
    EXPECT(status == BERTH_OK || status == BERTH_ERROR_MEMORY ||
               strncmp(berth_error_message(context), path, strlen(path)) == 0,
           "the message does not name the file: %s", berth_error_message(context));
    berth_model_destroy(model);
    return status;
}
