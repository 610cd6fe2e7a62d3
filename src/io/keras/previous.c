/* Keeps another run's model when a run saves in its place. */
#include "io/keras/previous.h"

#include <errno.h>
#include <string.h>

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
    return bt_path_inspect_link(name).kind != PATH_MISSING;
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
    return is_named && bt_path_rename(previous, older);
}

berth_status bt_run_commit(berth_model *model, const char *path, temporary_file *file,
                           archive_identity made, other_file_policy policy) {
    const named_file place = {berth_model_context(model), path};
    bool replaces = policy != OTHER_IS_REPLACED && path_has_contents(file->target);
    archive_identity old = replaces ? bt_archive_identify_file(file->target) : made;
    if (replaces && policy == OTHER_IS_REFUSED && !is_own(model, old)) {
        return FAIL_FILE(&place,
                         "another run is saving to it; give each run a checkpoint of its own");
    }
    /* Before looking again, since a file that is just the same needs no keeping. */
    TRY(bt_run_claim(model, made));
    bool keeps = replaces && policy == OTHER_IS_KEPT && !is_own(model, old);
    if (keeps && !make_room(file->target, file->previous)) {
        return FAIL_ERRNO(&place, "keep a copy of");
    }
    if (!bt_temporary_commit(file)) {
        return FAIL_ERRNO(&place, "write");
    }
    if (keeps) {
        WARN(&place, "the model that was there is now %s", file->previous);
    }
    return BERTH_OK;
}
