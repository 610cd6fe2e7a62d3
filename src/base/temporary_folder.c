/* Makes and removes temporary folders. Windows has neither mkdtemp() nor nftw(). */
#include "base/temporary_folder.h"

#include <errno.h>

#include "base/os.h"

bool bt_temporary_folder(const char *parent, const char *prefix, char path[PATH_BYTES]) {
    region memory = {0};
    parent = parent != NULL ? parent : bt_temporary_files_folder(&memory);
    bool made = false;
    errno = EEXIST;
    for (unsigned serial = 0; !made && errno == EEXIST; serial++) {
        short_text name = {""};
        bt_text_append(name.text, sizeof name.text, "%s-%ld-%u", prefix, bt_os_process_id(),
                       serial);
        made = bt_path_join(parent, name.text, path) && bt_folder_create(path);
    }
    int cause = errno;
    bt_region_free(&memory);
    errno = cause;
    return made;
}

bool bt_remove_tree(const char *path) {
    text_list names = {0};
    if (bt_path_inspect_link(path).kind == PATH_FOLDER) {
        bt_folder_list(path, &names);
    }
    for (size_t i = 0; i < names.count; i++) {
        char inner[PATH_BYTES];
        if (bt_path_join(path, names.items[i], inner)) {
            bt_remove_tree(inner);
        }
    }
    bt_texts_free(&names);
    if (!bt_folder_remove(path)) {
        bt_path_remove(path);
    }
    return bt_path_inspect_link(path).kind == PATH_MISSING;
}
