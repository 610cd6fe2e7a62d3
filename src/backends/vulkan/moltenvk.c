/* Looks where the Vulkan SDK, Homebrew and MacPorts put their libraries. */
#include "backends/vulkan/moltenvk.h"

#include <stdlib.h>

#include "base/paths.h"

/* Homebrew's on Apple's processors; Homebrew's on Intel's, and the SDK's for all users; MacPorts'.
 */
static const char *const prefixes[] = {
#ifndef __x86_64__
    "/opt/homebrew",
#endif
    "/usr/local", "/opt/local"};

static bool find_in(const char *prefix, bool may_take_loader, char path[PATH_BYTES]) {
    char loader[PATH_BYTES];
    if (!bt_path_find_file(prefix, "lib/libMoltenVK.dylib", path)) {
        return false;
    }
    if (may_take_loader && bt_path_find_file(prefix, "lib/libvulkan.1.dylib", loader)) {
        snprintf(path, PATH_BYTES, "%s", loader);
    }
    return true;
}

/* A name such as "1.3.296.0" as a number to compare. */
static double version_of(const char *name) {
    double version = 0;
    char *rest = (char *)name;
    for (int part = 0; part < 4; part++) {
        version = version * 1e4 + (double)strtoul(rest + (*rest == '.'), &rest, 10);
    }
    return version;
}

/* Without the SDK's environment its loader would find no driver. */
static bool find_in_newest_sdk(const char *home, char path[PATH_BYTES]) {
    char folder[PATH_BYTES];
    char prefix[PATH_BYTES];
    char found[PATH_BYTES];
    text_list names = {0};
    double newest = 0;
    if (bt_path_join(home, "VulkanSDK", folder)) {
        bt_folder_list(folder, &names);
    }
    for (size_t i = 0; i < names.count; i++) {
        if (version_of(names.items[i]) > newest &&
            snprintf(prefix, sizeof prefix, "%s/%s/macOS", folder, names.items[i]) < PATH_BYTES &&
            find_in(prefix, false, found)) {
            newest = version_of(names.items[i]);
            snprintf(path, PATH_BYTES, "%s", found);
        }
    }
    bt_texts_free(&names);
    return newest > 0;
}

bool bt_vulkan_find_on_mac(const char *root, const char *sdk, const char *home,
                           char path[PATH_BYTES]) {
    bool found = sdk != NULL && find_in(sdk, true, path);
    for (size_t i = 0; !found && i < COUNT_OF(prefixes); i++) {
        char prefix[PATH_BYTES];
        snprintf(prefix, sizeof prefix, "%s%s", root, prefixes[i]);
        found = find_in(prefix, true, path);
    }
    return found || (home != NULL && find_in_newest_sdk(home, path));
}
