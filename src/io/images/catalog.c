/* Walks a folder of images, in which each subfolder is a class. */
#include "io/images/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "io/encoding.h"

enum { MAX_DEPTH = 32 };

/* In any case, and in the order in which they are looked for. */
static const char *const training_folders[] = {"train", "training", NULL};
static const char *const test_folders[] = {"val", "valid", "validation", "test", "testing", NULL};

/* The later ones cannot be decoded, but to skip them would be to lose samples. */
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
        self->first_stray = bt_io_format("%s", path + skipped + (path[skipped] == '/'));
    }
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0;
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
    if (kind == PATH_OTHER || !has_ending(name, image_endings)) {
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
                         "subfolder of PNG or JPEG images for each class");
    }
    qsort(list->entries, list->paths.count, sizeof *list->entries, by_place);
    return BERTH_OK;
}

/* A class may be called "train" too, but its images are not in subfolders. */
static berth_status has_subfolders(const catalog *self, const char *name, bool *found) {
    char path[PATH_BYTES];
    *found = false;
    if (!bt_path_join(self->path, name, path) || kind_of_path(path) != PATH_FOLDER) {
        return BERTH_OK;
    }
    text_list names = {0};
    berth_status status = list_folder(self, path, &names);
    for (size_t i = 0; status == BERTH_OK && i < names.count && !*found; i++) {
        char inner[PATH_BYTES];
        *found = !is_hidden(names.items[i]) && bt_path_join(path, names.items[i], inner) &&
                 kind_of_path(inner) == PATH_FOLDER;
    }
    bt_texts_free(&names);
    return status;
}

/* Gives the place among `names` of the folder that holds a part, or their count. */
static berth_status find_part(const catalog *self, const text_list *names,
                              const char *const *wanted, size_t *place) {
    for (; *wanted != NULL; wanted++) {
        for (*place = 0; *place < names->count; ++*place) {
            bool found = bt_same_in_any_case(names->items[*place], *wanted);
            TRY(found ? has_subfolders(self, names->items[*place], &found) : BERTH_OK);
            if (found) {
                return BERTH_OK;
            }
        }
    }
    return BERTH_OK;
}

static berth_status add_listed_parts(catalog *self, const text_list *names) {
    size_t places[2] = {0, 0};
    char path[PATH_BYTES];
    TRY(find_part(self, names, training_folders, &places[0]));
    TRY(find_part(self, names, test_folders, &places[1]));
    if (places[0] == names->count) {
        return places[1] == names->count ? add_classes(self, self->path, &self->parts[0])
                                         : FAIL_FILE(self,
                                                     "\"%s\" has subfolders as a test part does, "
                                                     "but there is no \"train\"; name the "
                                                     "folder whose subfolders are the classes",
                                                     names->items[places[1]]);
    }
    for (size_t p = 0; p < COUNT_OF(places) && places[p] < names->count; p++) {
        TRY(join(self, self->path, names->items[places[p]], path));
        TRY(add_classes(self, path, &self->parts[p]));
    }
    for (size_t i = 0; i < names->count; i++) {
        if (i != places[0] && i != places[1] && bt_path_join(self->path, names->items[i], path)) {
            note_stray(self, path);
        }
    }
    return BERTH_OK;
}

static berth_status add_parts(catalog *self) {
    const berth_data_names *known = &self->load->known;
    if (!bt_texts_add_all(&self->load->result->classes, known->classes, known->class_count)) {
        return FAIL_ALLOCATION(self);
    }
    text_list names = {0};
    berth_status status = list_folder(self, self->path, &names);
    status = status != BERTH_OK ? status : add_listed_parts(self, &names);
    bt_texts_free(&names);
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
                                 : FAIL_FILE(self, "the folder has no PNG or JPEG images");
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
