/* What the tests of files share: a folder for each test, and ways to read and alter files. */
#ifndef BERTH_TESTS_IO_FILES_H
#define BERTH_TESTS_IO_FILES_H

#include "base/paths.h"
#include "berth/io.h"
#include "support/support.h"

/* A test's state. The test runs in a new folder, which is removed after it. */
typedef struct {
    berth_context *context;
    char folder[PATH_BYTES];
    char warnings[4096];
} workspace;

int set_up_workspace(void **state);
int tear_down_workspace(void **state);
#define FILE_TEST(function) \
    cmocka_unit_test_setup_teardown(function, set_up_workspace, tear_down_workspace)

/* The files in the test's folder, hidden ones too. */
int count_files(void);

/* The test frees `bytes`, which end with an extra zero. */
typedef struct {
    char *bytes;
    size_t size;
} contents;

/* Inflates a file that is gzipped. */
contents read_file(const char *path);
void write_file(const char *path, const void *data, size_t size);
void expect_text(const char *path, const char *text);

/* Copies a file of tests/io/fixtures, or the one with ".gz" after its name, to the test's folder.
 */
void fetch(const char *name);

contents read_entry(const char *path, const char *name);

/* Replaces a zip's entry, deflating it, or removes it if `data` is NULL. */
void write_entry(const char *path, const char *name, const void *data, size_t size);

/* Replaces the first `old`, which must be there, in a zip's entry or, if `name` is NULL, a file. */
void edit(const char *path, const char *name, const char *old, const char *replacement);

/* Options with a shape for the open sizes of the "graph" fixtures. */
berth_load_options fixture_options(void);

/* Loads with those options, and destroys the model. */
berth_status try_load(berth_context *context, const char *path);

#endif
