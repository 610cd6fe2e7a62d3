/* Gathers the facts about GPUs from /sys, /proc and /dev. */
#include "base/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

/* The top byte of a PCI class: VGA, 3D and other display controllers. */
enum { DISPLAY_CLASS = 0x03 };

typedef struct {
    char text[1024];
} long_text;

PRINTF_LIKE(1) static long_text path_of(const char *format, ...) {
    long_text path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static bool exists(long_text path) {
    return access(path.text, F_OK) == 0;
}

/* The beginning of a file, or "". */
static long_text read_text(long_text path) {
    long_text contents = {""};
    FILE *file = fopen(path.text, "r");
    if (file != NULL) {
        contents.text[fread(contents.text, 1, sizeof contents.text - 1, file)] = '\0';
        fclose(file);
    }
    return contents;
}

static uint32_t read_hexadecimal(long_text path) {
    return (uint32_t)strtoul(read_text(path).text, NULL, 16);
}

/* The paths that match, in order, for globfree(). */
static glob_t find(long_text pattern) {
    glob_t found = {0};
    glob(pattern.text, 0, NULL, &found);
    return found;
}

/* Root's group is never named, because joining it is no remedy to suggest. */
static void name_group(const struct stat *status, device_node *node) {
    const mode_t needed = S_IRGRP | S_IWGRP;
    if (status->st_gid == 0 || (status->st_mode & needed) != needed) {
        return;
    }
    char strings[4096];
    struct group entry;
    struct group *found = NULL;
    getgrgid_r(status->st_gid, &entry, strings, sizeof strings, &found);
    if (found != NULL) {
        bt_text_append(node->group, sizeof node->group, "%s", found->gr_name);
    } else {
        bt_text_append(node->group, sizeof node->group, "%lu", (unsigned long)status->st_gid);
    }
}

/* The kernel is asked, since a desktop grants access by ACL. A container's ban on a device is
 * EPERM, not EACCES, and is as good as having no node. */
static device_node inspect_node(const char *root, long_text name) {
    device_node node = {NODE_USABLE};
    bt_text_append(node.path, sizeof node.path, "%s", name.text);
    long_text path = path_of("%s%s", root, name.text);
    if (faccessat(AT_FDCWD, path.text, R_OK | W_OK, AT_EACCESS) != 0) {
        node.state = errno == EACCES ? NODE_DENIED : NODE_MISSING;
    }
    struct stat status;
    if (node.state == NODE_DENIED && stat(path.text, &status) == 0) {
        name_group(&status, &node);
    }
    return node;
}

/* NVIDIA's own driver needs no render node, but its control node and one for the GPU. */
static device_node inspect_nvidia_nodes(const char *root, const bus_gpu *gpu) {
    device_node control = inspect_node(root, path_of("/dev/nvidiactl"));
    if (control.state != NODE_USABLE) {
        return control;
    }
    static const char label[] = "Device Minor:";
    long_text about =
        read_text(path_of("%s/proc/driver/nvidia/gpus/%s/information", root, gpu->address));
    const char *minor = strstr(about.text, label);
    if (minor == NULL) {
        return (device_node){NODE_MISSING, .path = "/dev/nvidia*"};
    }
    return inspect_node(root, path_of("/dev/nvidia%ld", strtol(minor + strlen(label), NULL, 10)));
}

/* Only ROCm needs /dev/kfd, so that may be missing. */
static device_node inspect_drm_nodes(const char *root, const char *folder, const bus_gpu *gpu) {
    glob_t names = find(path_of("%s/drm/renderD*", folder));
    device_node render = {NODE_MISSING, .path = "/dev/dri/renderD*"};
    if (names.gl_pathc > 0) {
        render = inspect_node(root, path_of("/dev/dri/%s", last_part(names.gl_pathv[0])));
    }
    globfree(&names);
    if (render.state != NODE_USABLE || strcmp(gpu->driver, "amdgpu") != 0) {
        return render;
    }
    device_node compute = inspect_node(root, path_of("/dev/kfd"));
    return compute.state == NODE_DENIED ? compute : render;
}

static bus_gpu inspect_gpu(const char *root, const char *folder) {
    bus_gpu gpu = {.vendor = read_hexadecimal(path_of("%s/vendor", folder))};
    bt_text_append(gpu.address, sizeof gpu.address, "%s", last_part(folder));
    long_text link = {""};
    if (readlink(path_of("%s/driver", folder).text, link.text, sizeof link.text - 1) > 0) {
        bt_text_append(gpu.driver, sizeof gpu.driver, "%s", last_part(link.text));
        gpu.node = strcmp(gpu.driver, "nvidia") == 0 ? inspect_nvidia_nodes(root, &gpu)
                                                     : inspect_drm_nodes(root, folder, &gpu);
    }
    return gpu;
}

static system_kind inspect_system(const char *root) {
    if (exists(path_of("%s/System/Library/CoreServices/SystemVersion.plist", root))) {
        return SYSTEM_MACOS;
    }
    long_text release = read_text(path_of("%s/proc/sys/kernel/osrelease", root));
    bool wsl = strstr(release.text, "microsoft") != NULL || /* WSL 2 */
               strstr(release.text, "Microsoft") != NULL;   /* WSL 1 */
    return wsl ? SYSTEM_WSL : SYSTEM_OTHER;
}

void bt_machine_inspect(const char *root, machine_facts *facts) {
    *facts = (machine_facts){.system = inspect_system(root),
                             .has_dxg = exists(path_of("%s/dev/dxg", root)),
                             .environment = (const char *const *)environ};
    glob_t folders = find(path_of("%s/sys/bus/pci/devices/*", root));
    for (size_t i = 0; i < folders.gl_pathc && facts->gpu_count < MAX_BUS_GPUS; i++) {
        if (read_hexadecimal(path_of("%s/class", folders.gl_pathv[i])) >> 16 == DISPLAY_CLASS) {
            facts->gpus[facts->gpu_count++] = inspect_gpu(root, folders.gl_pathv[i]);
        }
    }
    globfree(&folders);

    glob_t nodes = find(path_of("%s/dev/dri/renderD*", root));
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        device_node node = inspect_node(root, path_of("/dev/dri/%s", last_part(nodes.gl_pathv[i])));
        if (node.state == NODE_DENIED) {
            facts->render_node = node;
            break;
        }
    }
    globfree(&nodes);
}
