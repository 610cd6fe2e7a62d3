/* Keeps another run's model when a run saves in its place. */
#include "io/keras/previous.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define OWN_FILES ".own_files"
#define SOURCE_FILE ".source_file"
#define ENDING ".keras"

/* A checkpoint claims its own file again before each save, so these serve the others. */
enum { REMEMBERED_FILES = 256 };

typedef struct {
    const archive_identity *items;
    size_t count;
} file_list;

static file_list own_files(const berth_model *model) {
    const berth_kept_state *state = NULL;
    for (size_t i = 0; (state = berth_model_kept_state(model, i)) != NULL; i++) {
        if (strcmp(state->name, OWN_FILES) == 0) {
            return (file_list){state->data, state->bytes / sizeof(archive_identity)};
        }
    }
    return (file_list){0};
}

/* The file's place in the list, or the list's length. */
static size_t find(file_list files, archive_identity file) {
    size_t place = 0;
    while (place < files.count && memcmp(&files.items[place], &file, sizeof file) != 0) {
        place++;
    }
    return place;
}

static bool is_archive(archive_identity file) {
    return memcmp(&file, &(archive_identity){0}, sizeof file) != 0;
}

berth_status bt_run_claim(berth_model *model, archive_identity file) {
    file_list own = own_files(model);
    if (!is_archive(file) || find(own, file) < own.count) {
        return BERTH_OK;
    }
    archive_identity latest[REMEMBERED_FILES] = {file};
    size_t count = 1;
    for (; count <= own.count && count < COUNT_OF(latest); count++) {
        latest[count] = own.items[count - 1];
    }
    return berth_model_keep_state(model, OWN_FILES, latest, count * sizeof *latest);
}

berth_status bt_run_note_source(berth_model *model, archive_identity file) {
    return is_archive(file) ? berth_model_keep_state(model, SOURCE_FILE, &file, sizeof file)
                            : BERTH_OK;
}

/* A fit that did not resume has dropped the source. */
static bool is_own(const berth_model *model, archive_identity file) {
    file_list own = own_files(model);
    const archive_identity *source = berth_model_recall_state(model, SOURCE_FILE, sizeof file);
    return find(own, file) < own.count || (source != NULL && berth_model_history(model) != NULL &&
                                           memcmp(source, &file, sizeof file) == 0);
}

bool bt_run_finds_other(const berth_model *model, const char *path) {
    return bt_io_has_contents(path) && !is_own(model, bt_archive_identify_file(path));
}

/* NAME.previous.keras or, for a number other than 0, NAME.previous.NUMBER.keras. */
static bool name_previous(const char *target, unsigned number, char name[PATH_BYTES]) {
    const char *ending = strrchr(target, '.');
    int stem = (int)(ending != NULL && strcmp(ending, ENDING) == 0 ? (size_t)(ending - target)
                                                                   : strlen(target));
    errno = ENAMETOOLONG;
    return snprintf(name, PATH_BYTES,
                    number > 0 ? "%.*s.previous.%u" ENDING : "%.*s.previous" ENDING, stem, target,
                    number) < PATH_BYTES;
}

static bool is_taken(const char *name) {
    struct stat found;
    return lstat(name, &found) == 0;
}

/* Gives the name for the file that is to be kept. One that was kept before takes a number. */
static bool make_room(const char *target, char previous[PATH_BYTES]) {
    char older[PATH_BYTES];
    bool is_named = name_previous(target, 0, previous);
    if (!is_named || !is_taken(previous)) {
        return is_named;
    }
    unsigned number = 0;
    do {
        is_named = name_previous(target, ++number, older);
    } while (is_named && is_taken(older));
    return is_named && rename(previous, older) == 0;
}

berth_status bt_run_commit(berth_model *model, temporary_file *file, bool keeps_previous) {
    archive_identity made = bt_archive_identify_file(file->temporary);
    TRY(bt_run_claim(model,
                     made)); /* First, since a file that is just the same needs no keeping. */
    bool keeps = keeps_previous && bt_run_finds_other(model, file->target);
    if (keeps && !make_room(file->target, file->previous)) {
        return FAIL_ERRNO(file, "keep a copy of");
    }
    TRY(bt_temporary_commit(file));
    if (keeps) {
        WARN(file, "the model that was there is now %s", file->previous);
    }
    return BERTH_OK;
}
