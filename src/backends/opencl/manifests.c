/* Finds out why an OpenCL driver that is installed gave no platform.
 *
 * The loaders pass over such a driver in silence. So this reads the .icd files that they read, each
 * of which names a library, and asks the system to load that.
 */
#include <stdio.h>
#include <string.h>

#include "backends/opencl/internal.h"
#include "base/files.h"
#include "base/os.h"

enum { MAX_MANIFESTS = 16, MANIFEST_PATH_BYTES = 512 };

typedef struct {
    char paths[MAX_MANIFESTS][MANIFEST_PATH_BYTES];
    size_t count;
} manifest_list;

static bool is_manifest(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending != NULL && strcmp(ending, ".icd") == 0;
}

static void add_manifest(manifest_list *self, const char *folder, const char *name) {
    if (is_manifest(name) && self->count < MAX_MANIFESTS) {
        bt_text_append(self->paths[self->count++], MANIFEST_PATH_BYTES, "%s%s%s", folder,
                       folder[0] != '\0' ? "/" : "", name);
    }
}

/* As ocl-icd does. Windows and macOS have no such folder. */
static void list_manifests(manifest_list *self) {
#if defined(_WIN32) || defined(__APPLE__)
    return;
#endif
    const char *place = bt_os_variable("OCL_ICD_VENDORS");
    place = place != NULL ? place : bt_os_variable("OPENCL_VENDOR_PATH");
    place = place != NULL ? place : "/etc/OpenCL/vendors";
    text_list names = {0};
    if (!bt_folder_list(place, &names)) {
        add_manifest(self, "", place);
    }
    for (size_t i = 0; i < names.count; i++) {
        add_manifest(self, place, names.items[i]);
    }
    bt_texts_free(&names);
}

static short_text find_fault(const char *manifest) {
    char library[MANIFEST_PATH_BYTES] = "";
    FILE *file = open_stream(manifest, OPEN_READ_AT_ONCE);
    if (file == NULL) {
        return (short_text){""};
    }
    bool has_line = fgets(library, sizeof library, file) != NULL;
    fclose(file);
    library[has_line ? strcspn(library, "\n") : 0] = '\0';
    if (library[0] == '\0') {
        return (short_text){"it names no library"};
    }
    void *loaded = bt_os_open_library((const char *[]){library, NULL});
    if (loaded == NULL) {
        return bt_os_library_fault(library);
    }
    void (*entry)(void) = NULL;
    return bt_os_find_function(loaded, "clGetExtensionFunctionAddress", &entry)
               ? (short_text){""}
               : (short_text){"the library that it names is no OpenCL driver"};
}

berth_status bt_opencl_report_broken_drivers(device_enumeration *enumeration, size_t platform_count,
                                             bool *found) {
    manifest_list manifests = {0};
    list_manifests(&manifests);
    for (size_t i = 0; platform_count < manifests.count && i < manifests.count; i++) {
        short_text fault = find_fault(manifests.paths[i]);
        if (fault.text[0] != '\0') {
            char cause[2 * MANIFEST_PATH_BYTES] = "";
            bt_text_append(cause, sizeof cause, "the OpenCL driver in %s did not load: %s",
                           manifests.paths[i], fault.text);
            TRY(bt_enumeration_add_problem(enumeration, PROBLEM_BROKEN_DRIVER, cause,
                                           "install what that names, or reinstall the driver"));
            *found = true;
        }
    }
    return BERTH_OK;
}
