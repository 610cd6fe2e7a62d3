/* Walks a folder of images, in which each subfolder is a class. */
#include "io/images/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "io/encoding.h"
#include "io/images/image.h"

enum { MAX_DEPTH = 32 };

/* A file is an image by its contents, whatever its name. One with such a name that cannot be
 * decoded is an error, since to skip it would be to lose a sample. */
static const char *const image_endings[] = {"png", "jpg", "jpeg", "jpe",  "jfif", "avif",
                                            "bmp", "gif", "heic", "heif", "jxl",  "pgm",
                                            "ppm", "tif", "tiff", "webp", NULL};

/* The folders that a walk is in, to see when a link leads back to one. */
typedef struct trail {
    file_facts folder;
    const struct trail *outer;
    int depth;
} trail;

static void note_stray(catalog *self, const char *path) {
    if (self->strays++ == 0) {
        size_t skipped = strlen(self->path);
        self->first_stray =
            bt_io_format("%s", path + skipped + strspn(path + skipped, PATH_SEPARATORS));
    }
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 ||
           bt_same_in_any_case(name, "$RECYCLE.BIN") ||
           strcmp(name, "System Volume Information") == 0;
}

static bool has_ending(const char *name, const char *const *endings) {
    const char *dot = strrchr(name, '.');
    for (; dot != NULL && *endings != NULL; endings++) {
        if (bt_same_in_any_case(dot + 1, *endings)) {
            return true;
        }
    }
    return false;
}

/* A broken link, as to a disk that is not mounted, may stand for any number of images. */
static berth_status find_kind(const catalog *self, const char *path, const char *name,
                              path_kind *kind) {
    *kind = is_hidden(name) ? PATH_OTHER : kind_of_path(path);
    return *kind != PATH_MISSING ? BERTH_OK
                                 : FAIL_ERRNO(&((named_file){self->context, path}), "open");
}

static berth_status enter(const catalog *self, const char *path, const trail *outer, trail *here) {
    const named_file place = {self->context, path};
    *here = (trail){bt_path_inspect(path), outer, outer == NULL ? 0 : outer->depth + 1};
    if (here->folder.kind == PATH_MISSING) {
        return FAIL_ERRNO(&place, "open");
    }
    for (; outer != NULL; outer = outer->outer) {
        if (are_one_file(outer->folder, here->folder)) {
            return FAIL_FILE(&place, "it is a link to a folder that it is in");
        }
    }
    return here->depth <= MAX_DEPTH
               ? BERTH_OK
               : FAIL_FILE(&place, "it is deeper than the limit of %d folders", MAX_DEPTH);
}

/* Fills an empty list with the names in a folder, sorted. Free it whether or not this succeeds. */
static berth_status list_folder(const catalog *self, const char *path, text_list *names) {
    if (!bt_folder_list(path, names)) {
        return FAIL_ERRNO(&((named_file){self->context, path}), "open");
    }
    bt_texts_sort(names);
    return BERTH_OK;
}

static berth_status join(const catalog *self, const char *folder, const char *name,
                         char path[PATH_BYTES]) {
    return bt_path_join(folder, name, path)
               ? BERTH_OK
               : FAIL_FILE(self, "the path of \"%.100s\" is too long", name);
}

static berth_status walk(catalog *self, const char *folder, const trail *outer, text_list *found);

static berth_status visit(catalog *self, const char *folder, const char *name, const trail *here,
                          text_list *found) {
    char path[PATH_BYTES];
    TRY(join(self, folder, name, path));
    path_kind kind = PATH_MISSING;
    TRY(find_kind(self, path, name, &kind));
    if (kind == PATH_FOLDER) {
        return walk(self, path, here, found);
    }
    if (kind == PATH_OTHER || !(has_ending(name, image_endings) || bt_file_is_image(path))) {
        note_stray(self, path);
        return BERTH_OK;
    }
    return bt_texts_add(found, path) ? BERTH_OK : FAIL_ALLOCATION(self);
}

static berth_status walk(catalog *self, const char *folder, const trail *outer, text_list *found) {
    trail here;
    TRY(enter(self, folder, outer, &here));
    text_list names = {0};
    berth_status status = list_folder(self, folder, &names);
    for (size_t i = 0; status == BERTH_OK && i < names.count; i++) {
        status = visit(self, folder, names.items[i], &here, found);
    }
    bt_texts_free(&names);
    return status;
}

/* Gives the paths from number `first` on their entries. */
static berth_status add_entries(const catalog *self, image_list *list, size_t first,
                                int32_t class_number) {
    size_t count = list->paths.count;
    catalog_entry *larger = realloc(list->entries, (count + 1) * sizeof *larger);
    if (larger == NULL) {
        return FAIL_ALLOCATION(self);
    }
    list->entries = larger;
    for (size_t i = first; i < count; i++) {
        larger[i] = (catalog_entry){list->paths.items[i], class_number,
                                    ((double)(i - first) + 0.5) / (double)(count - first)};
    }
    return BERTH_OK;
}

/* A name in the file system is bytes, and has no mark. */
static berth_status decode_name(text_decoder *decoded, const char *name) {
    bool is_valid = true;
    TRY(bt_decoder_open(decoded));
    TRY(bt_decoder_feed(decoded, name, &(size_t){strlen(name)}, true, &is_valid));
    return is_valid ? BERTH_OK
                    : FAIL_FILE(decoded,
                                "the folder's name is not %.60s; rename it, or " ENCODING_REMEDY,
                                encoding_of(decoded));
}

static berth_status number_class(const catalog *self, const char *path, const char *name,
                                 bool may_be_new, int64_t *number) {
    text_list *classes = &self->load->result->classes;
    *number = bt_texts_find(classes, name);
    if (*number == TEXT_MISSING && may_be_new) {
        *number = bt_texts_add(classes, name) ? (int64_t)classes->count - 1 : TEXT_NO_MEMORY;
    }
    if (*number == TEXT_MISSING) {
        return FAIL_FILE(&((named_file){self->context, path}),
                         "the %s has no such class, but only %s",
                         self->load->known.class_count > 0 ? "model" : "training part",
                         bt_io_list_text(classes).text);
    }
    return *number >= 0 ? BERTH_OK : FAIL_ALLOCATION(self);
}

/* As in Keras, a folder without images is a class too, so that the others keep their numbers. */
static berth_status add_class(catalog *self, const char *folder, const char *name,
                              image_list *list) {
    char path[PATH_BYTES];
    TRY(join(self, folder, name, path));
    path_kind kind = PATH_MISSING;
    TRY(find_kind(self, path, name, &kind));
    if (kind != PATH_FOLDER) {
        note_stray(self, path);
        return BERTH_OK;
    }
    int64_t number = 0;
    size_t first = list->paths.count;
    bool may_be_new = list == self->parts && self->load->known.class_count == 0;
    text_decoder decoded = {self->context, path, self->load->options.encoding};
    berth_status status = decode_name(&decoded, name);
    status =
        status != BERTH_OK ? status : number_class(self, path, decoded.text, may_be_new, &number);
    bt_decoder_close(&decoded);
    TRY(status);
    TRY(walk(self, path, NULL, &list->paths));
    if (list->paths.count == first) {
        WARN(&((named_file){self->context, path}), "this class has no images");
    }
    return add_entries(self, list, first, (int32_t)number);
}

static int by_place(const void *left, const void *right) {
    const catalog_entry *a = left;
    const catalog_entry *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : strcmp(a->path, b->path);
}

/* The classes are interleaved, so that a validation split from the end has its share of each. */
static berth_status add_classes(catalog *self, const char *folder, image_list *list) {
    text_list names = {0};
    berth_status status = list_folder(self, folder, &names);
    for (size_t i = 0; status == BERTH_OK && i < names.count; i++) {
        status = add_class(self, folder, names.items[i], list);
    }
    bt_texts_free(&names);
    TRY(status);
    if (list->paths.count == 0) {
        return FAIL_FILE(&((named_file){self->context, folder}),
                         "the folder has no train-images-idx3-ubyte, no data_batch_1.bin, and no "
                         "subfolder of " IMAGE_FORMATS " images for each class");
    }
    qsort(list->entries, list->paths.count, sizeof *list->entries, by_place);
    return BERTH_OK;
}

/* Fills an empty list with the names of a folder's subfolders. Free it even if this fails. */
static berth_status list_subfolders(const catalog *self, const char *folder, text_list *found) {
    text_list names = {0};
    berth_status status = list_folder(self, folder, &names);
    for (size_t i = 0; status == BERTH_OK && i < names.count; i++) {
        char path[PATH_BYTES];
        if (!is_hidden(names.items[i]) && bt_path_join(folder, names.items[i], path) &&
            kind_of_path(path) == PATH_FOLDER && !bt_texts_add(found, names.items[i])) {
            status = FAIL_ALLOCATION(self);
        }
    }
    bt_texts_free(&names);
    return status;
}

static berth_status count_subfolders(const catalog *self, const char *folder, size_t *count,
                                     char only[PATH_BYTES]) {
    text_list names = {0};
    berth_status status = list_subfolders(self, folder, &names);
    *count = names.count;
    if (status == BERTH_OK && names.count == 1) {
        bt_path_join(folder, names.items[0], only);
    }
    bt_texts_free(&names);
    return status;
}

/* An archive often holds everything in one folder. This goes down through such folders, unless one
 * is a class, and tells whether it ends in one that has subfolders. */
static berth_status unwrap(const catalog *self, char path[PATH_BYTES], bool *has_subfolders) {
    char inner[PATH_BYTES];
    char next[PATH_BYTES];
    size_t count = 0;
    TRY(count_subfolders(self, path, &count, inner));
    *has_subfolders = count > 0;
    for (int depth = 0; count == 1 && depth < MAX_DEPTH &&
                        bt_texts_find(&self->load->result->classes, bt_path_name(inner)) < 0;
         depth++) {
        TRY(count_subfolders(self, inner, &count, next));
        if (count > 0) {
            memcpy(path, inner, PATH_BYTES);
            memcpy(inner, next, PATH_BYTES);
        }
    }
    return BERTH_OK;
}

typedef struct {
    char top[PATH_BYTES];
    text_list subfolders;
    char paths[PART_NONE][PATH_BYTES]; /* Of the folders of classes. */
    const char *names[PART_NONE];      /* NULL for a part that is not there. */
    const char *flat[PART_NONE];       /* A folder of that name that has no subfolders. */
} part_folders;

/* A class that is called "train" is no part, since its images are not in subfolders. */
static berth_status find_parts(const catalog *self, part_folders *found) {
    size_t prefix = bt_shared_prefix(&found->subfolders);
    for (size_t i = 0; i < found->subfolders.count; i++) {
        const char *name = found->subfolders.items[i];
        data_part part = bt_part_of_name(name) != PART_NONE ? bt_part_of_name(name)
                                                            : bt_part_of_name(name + prefix);
        char path[PATH_BYTES];
        bool has_classes = false;
        if (part == PART_NONE) {
            continue;
        }
        TRY(join(self, found->top, name, path));
        TRY(unwrap(self, path, &has_classes));
        if (!has_classes) {
            found->flat[part] = name;
        } else if (found->names[part] == NULL) {
            found->names[part] = name;
            memcpy(found->paths[part], path, sizeof path);
        } else {
            return FAIL_FILE(self,
                             "both \"%s\" and \"%s\" look like the same part of its data; name the "
                             "folder to use",
                             found->names[part], name);
        }
    }
    return BERTH_OK;
}

static berth_status add_without_parts(catalog *self, const part_folders *found, data_part other) {
    if (found->names[other] != NULL) {
        return FAIL_FILE(self,
                         "\"%s\" has subfolders as a test part does, but there is no \"train\"; "
                         "name the folder whose subfolders are the classes",
                         found->names[other]);
    }
    const char *flat =
        found->flat[PART_TEST] != NULL ? found->flat[PART_TEST] : found->flat[PART_VALIDATION];
    if (found->flat[PART_TRAINING] != NULL && flat != NULL) {
        return FAIL_FILE(self,
                         "\"%s\" and \"%s\" are parts of a data set, but have no subfolders; sort "
                         "their images into one for each class",
                         found->flat[PART_TRAINING], flat);
    }
    return add_classes(self, found->top, &self->parts[0]);
}

static berth_status note_beside_parts(catalog *self, const part_folders *found) {
    text_list names = {0};
    berth_status status = list_folder(self, found->top, &names);
    for (size_t i = 0; status == BERTH_OK && i < names.count; i++) {
        bool is_part = false;
        for (size_t part = 0; part < PART_NONE; part++) {
            is_part |=
                found->names[part] != NULL && strcmp(found->names[part], names.items[i]) == 0;
        }
        char path[PATH_BYTES];
        if (!is_part && bt_path_join(found->top, names.items[i], path)) {
            note_stray(self, path);
        }
    }
    bt_texts_free(&names);
    return status;
}

static berth_status add_found_parts(catalog *self, part_folders *found) {
    snprintf(found->top, sizeof found->top, "%s", self->path);
    TRY(unwrap(self, found->top, &(bool){false}));
    TRY(list_subfolders(self, found->top, &found->subfolders));
    TRY(find_parts(self, found));
    bool takes_test = found->names[PART_VALIDATION] == NULL ||
                      (self->load->options.prefers_test && found->names[PART_TEST] != NULL);
    data_part other = takes_test ? PART_TEST : PART_VALIDATION;
    if (found->names[PART_TRAINING] == NULL) {
        return add_without_parts(self, found, other);
    }
    self->load->result->view.is_validation = !takes_test;
    TRY(add_classes(self, found->paths[PART_TRAINING], &self->parts[0]));
    TRY(found->names[other] != NULL ? add_classes(self, found->paths[other], &self->parts[1])
                                    : BERTH_OK);
    return note_beside_parts(self, found);
}

static berth_status add_parts(catalog *self) {
    const berth_data_names *known = &self->load->known;
    if (!bt_texts_add_all(&self->load->result->classes, known->classes, known->class_count)) {
        return FAIL_ALLOCATION(self);
    }
    part_folders found = {0};
    berth_status status = add_found_parts(self, &found);
    bt_texts_free(&found.subfolders);
    return status;
}

static berth_status add_samples(catalog *self, bool is_folder) {
    image_list *list = &self->parts[0];
    if (is_folder) {
        TRY(walk(self, self->path, NULL, &list->paths));
    } else if (!bt_texts_add(&list->paths, self->path)) {
        return FAIL_ALLOCATION(self);
    }
    return list->paths.count > 0 ? add_entries(self, list, 0, 0)
                                 : FAIL_FILE(self, "the folder has no " IMAGE_FORMATS " images");
}

berth_status bt_catalog_make(catalog *self, bool is_folder) {
    TRY(self->load->options.part == BERTH_DATA_BOTH ? add_parts(self)
                                                    : add_samples(self, is_folder));
    if (self->strays > 0) {
        WARN(self, "skipped %zu stray file%s, such as \"%s\"", self->strays,
             self->strays == 1 ? " or folder" : "s or folders", self->first_stray.text);
    }
    return BERTH_OK;
}

void bt_catalog_free(catalog *self) {
    for (size_t i = 0; i < COUNT_OF(self->parts); i++) {
        bt_texts_free(&self->parts[i].paths);
        free(self->parts[i].entries);
    }
}
