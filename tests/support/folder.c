/* Makes, lists and removes tests' folders. */
#include "support/folder.h"

#include <dirent.h>
#include <stdio.h>

short_text path_within(const char *folder, const char *name) {
    short_text path = {""};
    bt_text_append(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

file_listing list_subfolder(const char *folder, const char *name) {
    file_listing found = {0};
    short_text path = path_within(folder, name);
    DIR *listing = opendir(path.text);
    if (listing == NULL) {
        return found;
    }
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        if (entry->d_name[0] != '.') {
            EXPECT(found.count < MAX_LISTED_FILES, "%s has too many files", path.text);
            found.paths[found.count++] = path_within(path.text, entry->d_name);
        }
    }
    closedir(listing);
    return found;
}

void make_folders_of(const char *path) {
    short_text folder = path_within(path, "");
    folder.text[strlen(path)] = '\0';
    for (char *slash = folder.text; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        bt_folder_create(folder.text);
    }
}

void flip_bit(const char *path, long byte, int bit) {
    FILE *file = fopen(path, "r+b");
    EXPECT(file != NULL && fseek(file, byte, SEEK_SET) == 0, "cannot open %s", path);
    int value = fgetc(file);
    EXPECT(value != EOF && fseek(file, byte, SEEK_SET) == 0 && fputc(value ^ 1 << bit, file) != EOF,
           "cannot change %s", path);
    fclose(file);
}

int set_up_cache_folder(void **state) {
    *state = test_memory(PATH_BYTES, 1);
    return !bt_temporary_folder(".", "cache", *state);
}

int tear_down_cache_folder(void **state) {
    bool removed = bt_remove_tree(*state);
    free(*state);
    return !removed;
}
