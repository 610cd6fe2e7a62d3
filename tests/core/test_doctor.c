/* The doctor on made-up machines, from their files to its words, and the identity of cards. */
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

/* Root may open anything, so a test that runs as root looks at the machine as this user. */
enum { NOBODY = 65534, OTHER_GROUP = 4321 };

enum { AMD = 0x1002, INTEL = 0x8086, NVIDIA = 0x10DE };

#define BUS(bus, file) "sys/bus/pci/devices/0000:" bus ":00.0/" file
#define GPU(bus, vendor) BUS(bus, "class=0x030000\n"), BUS(bus, "vendor=" vendor "\n")
#define BOUND(bus, driver) BUS(bus, "driver>../../drivers/" driver)
#define RADEON GPU("03", "0x1002"), BOUND("03", "amdgpu"), BUS("03", "drm/renderD129=")
#define GEFORCE(bus, minor) \
    GPU(bus, "0x10de"), BOUND(bus, "nvidia"), \
        "proc/driver/nvidia/gpus/0000:" bus ":00.0/information=IRQ: 9\nDevice Minor: \t " minor
#define WSL "proc/sys/kernel/osrelease=5.15.133.1-microsoft-standard-WSL2\n"

typedef struct {
    uint32_t vendor; /* 0 ends a list, and 1 is a software device. */
    uint32_t bus;    /* 0 if its driver does not tell. */
    bool unfit;
} found_device;

enum { SOFTWARE = 1 };

typedef struct {
    const char *name;
    /* "path=text" is a file, "path>target" a link, "path!" a file that only its group may use, and
     * "path#" one that nobody may. */
    const char *files[14];
    const char *environment[4];
    found_device found[3];
    bool without_opencl;
    const char *reported[2]; /* The code of Vulkan's problem and of OpenCL's, if they have one. */
    const char *codes;       /* All that the doctor must give, in order. */
    const char *words[2];    /* What its causes and remedies must include. */
    bus_gpu on_windows;      /* If it has a vendor, the machine is a PC with just that. */
} patient;

static const patient patients[] = {
    {"no loaders and no GPU", .reported = {"no_loader", "no_loader"},
     .environment = {"VK_ICD_FILENAMES=x"}, .codes = "no_loader no_loader"},
    {"drivers and no GPU", .reported = {"no_device", "no_driver"}, .codes = "no_device no_driver"},
    {"a server's console and a network card",
     {GPU("02", "0x1a03"), BUS("04", "class=0x020000"), BUS("04", "vendor=0x8086")},
     .found = {{SOFTWARE}},
     .environment = {"VK_DRIVER_FILES=", "CUDA_VISIBLE_DEVICES=0"},
     .codes = "software_only"},
    {"a GPU that works through one API",
     {RADEON, "dev/dri/renderD129=", "dev/kfd!"},
     {"OCL_ICD_VENDORS=x"},
     {{AMD, 3}, {SOFTWARE}},
     .reported = {NULL, "no_loader"},
     .codes = ""},
    {"a GPU whose driver gives no address",
     {RADEON, "dev/dri/renderD129="},
     .found = {{AMD}},
     .reported = {"no_driver"},
     .codes = ""},
    {"a GPU that works, with one API hidden", .found = {{AMD, 3}},
     .reported = {"no_driver", "hidden"}, .codes = "hidden"},
    {"no packages for a Radeon",
     {RADEON, "dev/dri/renderD129="},
     {"CUDA_VISIBLE_DEVICES="},
     .reported = {"no_device", "no_loader"},
     .codes = "no_loader gpu_without_driver",
     .words = {"the AMD GPU at 0000:03:00.0",
               "install mesa-vulkan-drivers for vulkan, or mesa-opencl-icd for opencl"}},
    {"a laptop whose second GPU is not found",
     {GPU("01", "0x8086"), GEFORCE("02", "0"), "dev/nvidiactl=", "dev/nvidia0="},
     {"CUDA_VISIBLE_DEVICES="},
     {{INTEL, 1}},
     .without_opencl = true,
     .codes = "gpu_without_driver",
     .words = {"NVIDIA GPU", "install nvidia-vulkan-icd for vulkan."}},
    {"a denied render node",
     {RADEON, "dev/dri/renderD128=", "dev/dri/renderD129!"},
     .found = {{SOFTWARE}},
     .codes = "no_permission",
     .words = {"/dev/dri/renderD129", "usermod"}},
    {"a denied compute node",
     {RADEON, "dev/dri/renderD129=", "dev/kfd#"},
     .codes = "no_permission",
     .words = {"/dev/kfd", "mode 660"}},
    {"a denied NVIDIA node",
     {GEFORCE("01", "2"), "dev/nvidiactl=", "dev/nvidia2!"},
     .codes = "no_permission",
     .words = {"/dev/nvidia2"}},
    {"a board whose GPU is on no bus",
     {"dev/dri/renderD128=", "dev/dri/renderD129!"},
     .codes = "no_permission",
     .words = {"/dev/dri/renderD129"}},
    {"no kernel driver",
     {GPU("01", "0x10de")},
     .codes = "no_kernel_driver",
     .words = {"install nvidia-driver"}},
    {"a GPU kept for virtual machines",
     {GPU("01", "0x10de"), BOUND("01", "vfio-pci")},
     .codes = "no_kernel_driver",
     .words = {"by vfio-pci"}},
    {"the same beside one that works",
     {GPU("01", "0x10de"), BOUND("01", "vfio-pci"), RADEON},
     .found = {{AMD, 3}},
     .codes = ""},
    {"a container without the Radeon",
     {RADEON},
     .codes = "no_device_node",
     .words = {"/dev/dri/renderD129", "--device /dev/dri"}},
    {"a container with neither of two GPUs",
     {GEFORCE("01", "0"), GEFORCE("02", "1")},
     .codes = "no_device_node",
     .words = {"0000:01:00.0 has no /dev/nvidiactl", "--gpus all"}},
    {"a container with one of two",
     {GEFORCE("01", "0"), GEFORCE("02", "1"), "dev/nvidiactl=", "dev/nvidia1="},
     .found = {{NVIDIA, 2}},
     .codes = ""},
    {"one of two hidden by CUDA's variable",
     {GEFORCE("01", "0"), GEFORCE("02", "1"), "dev/nvidiactl=", "dev/nvidia0=", "dev/nvidia1="},
     {"CUDA_VISIBLE_DEVICES_NOT=1", "CUDA_VISIBLE_DEVICES=0"},
     {{NVIDIA, 1}},
     .codes = "driver_setting",
     .words = {"CUDA_VISIBLE_DEVICES=0 may be hiding the NVIDIA GPU at 0000:02:00.0"}},
    {"a Radeon hidden three times",
     {RADEON, "dev/dri/renderD129="},
     {"VK_DRIVER_FILES=lvp.json", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=1"},
     .codes = "driver_setting driver_setting driver_setting",
     .words = {"unset VK_DRIVER_FILES", "unset ROCR_VISIBLE_DEVICES"}},
    {"a loader told of one driver", .environment = {"VK_ICD_FILENAMES=lvp.json"},
     .found = {{SOFTWARE}}, .codes = "driver_setting", .words = {"VK_ICD_FILENAMES=lvp.json"}},
    {"a GPU below the minimum",
     {RADEON, "dev/dri/renderD129="},
     .found = {{AMD, 3, true}, {SOFTWARE}},
     .codes = "below_minimum"},
    {"the same beside another that works", .found = {{AMD, 3, true}, {AMD, 4}},
     .codes = "below_minimum"},
    {"the same with better routes", .found = {{AMD, 3, true}, {AMD, 0, true}, {AMD, 3}},
     .codes = ""},
    {"WSL without a GPU", {WSL}, .found = {{SOFTWARE}}, .codes = "wsl_without_gpu"},
    {"WSL without a driver",
     {WSL, "dev/dxg=", GPU("01", "0x1414")},
     .found = {{SOFTWARE}},
     .codes = "wsl_without_driver"},
    {"WSL with one", {WSL, "dev/dxg="}, .found = {{NVIDIA}}, .codes = ""},
    {"macOS",
     {"System/Library/CoreServices/SystemVersion.plist="},
     .reported = {"no_loader"},
     .codes = "no_moltenvk",
     .words = {"molten-vk"}},
    {"Windows with its basic display driver", .reported = {"no_loader", "no_loader"},
     .codes = "no_loader no_loader no_kernel_driver",
     .words = {"no driver from its maker", "Adrenalin"}, .on_windows = {"0000:03:00.0", AMD}},
    {"Windows with a disabled GPU", .codes = "no_kernel_driver",
     .words = {"enable it in Device Manager"},
     .on_windows = {"0000:03:00.0", NVIDIA, "nvlddmkm", .problem_code = 22}},
    {"Windows with a stopped GPU", .codes = "no_kernel_driver", .words = {"code 43", "nvidia.com"},
     .on_windows = {"0000:03:00.0", NVIDIA, "nvlddmkm", .problem_code = 43}},
    {"Windows with a driver that has neither API", .codes = "gpu_without_driver",
     .words = {"intel.com"}, .on_windows = {"0000:03:00.0", INTEL, "igfx"}},
    {"Windows with a GPU that works", .found = {{AMD, 3}}, .codes = "",
     .on_windows = {"0000:03:00.0", AMD, "amdkmdag"}},
};

static void make_file(const char *root, const char *entry) {
    size_t length = strcspn(entry, "=>!#");
    char path[256];
    snprintf(path, sizeof path, "%s/%.*s", root, (int)length, entry);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    if (entry[length] == '>') {
        assert_int_equal(symlink(entry + length + 1, path), 0);
        return;
    }
    FILE *file = fopen(path, "w");
    EXPECT(file != NULL, "cannot make %s", path);
    fputs(entry + length + 1, file);
    fclose(file);
    assert_int_equal(chown(path, geteuid(), geteuid() == 0 ? OTHER_GROUP : getegid()), 0);
    assert_int_equal(chmod(path, entry[length] == '=' ? 0666 : entry[length] == '!' ? 0060 : 0), 0);
}

/* Removes the file, and then each folder above it that this leaves empty. */
static void remove_file(const char *root, const char *entry) {
    char path[256];
    snprintf(path, sizeof path, "%s/%.*s", root, (int)strcspn(entry, "=>!#"), entry);
    while (strlen(path) > strlen(root) && remove(path) == 0) {
        *strrchr(path, '/') = '\0';
    }
}

static void inspect(const char *const *files, machine_facts *facts) {
    char root[] = "/tmp/berth-doctor-XXXXXX";
    umask(022);
    assert_true(mkdtemp(root) != NULL && chmod(root, 0755) == 0);
    for (const char *const *file = files; *file != NULL; file++) {
        make_file(root, *file);
    }
    uid_t user = geteuid();
    assert_int_equal(seteuid(user == 0 ? NOBODY : user), 0);
    bt_machine_inspect(root, facts);
    assert_int_equal(seteuid(user), 0);
    for (const char *const *file = files; *file != NULL; file++) {
        remove_file(root, *file);
    }
    assert_int_equal(rmdir(root), 0);
}

/* What the backends would have reported. */
typedef struct {
    sighting sightings[3];
    berth_device_problem problems[5];
    const berth_device_problem *pointers[5];
} reports;

static const berth_device_problem *add_problem(reports *store, evidence *known, const char *api,
                                               const char *code) {
    size_t place = known->problem_count++;
    store->problems[place] = (berth_device_problem){api, "", "", code};
    store->pointers[place] = &store->problems[place];
    return store->pointers[place];
}

static evidence gather(const patient *self, const machine_facts *machine, reports *store) {
    evidence known = {machine, .sightings = store->sightings, .problems = store->pointers};
    known.searched[VULKAN_BACKEND] = true;
    known.searched[OPENCL_BACKEND] = !self->without_opencl;
    for (size_t i = 0; i < COUNT_OF(self->reported); i++) {
        if (self->reported[i] != NULL) {
            add_problem(store, &known, i == 0 ? "vulkan" : "opencl", self->reported[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(self->found) && self->found[i].vendor != 0; i++) {
        sighting *seen = &store->sightings[known.sighting_count++];
        *seen = (sighting){{self->found[i].vendor}, .software = self->found[i].vendor == SOFTWARE};
        bt_card_set_address(&seen->card, 0, self->found[i].bus, 0, 0);
        if (self->found[i].unfit) {
            seen->shortfall = add_problem(store, &known, "opencl", "below_minimum");
        }
    }
    return known;
}

static void each_machine_gets_its_diagnosis(void **state) {
    berth_context *context = *state;
    for (const patient *self = patients; self < patients + COUNT_OF(patients); self++) {
        machine_facts machine;
        inspect(self->files, &machine);
        if (self->on_windows.vendor != 0) {
            machine = (machine_facts){SYSTEM_WINDOWS, {self->on_windows}, 1};
        }
        machine.environment = self->environment;
        reports store;
        evidence known = gather(self, &machine, &store);
        berth_device_list list;
        EXPECT_OK(context, bt_diagnose(&known, &context->memory, &list, &context->error));
        short_text codes = {""};
        char words[800] = "";
        for (size_t i = 0; i < list.problem_count; i++) {
            const berth_device_problem *problem = list.problems[i];
            bt_text_append(codes.text, sizeof codes.text, "%s%s", i > 0 ? " " : "", problem->code);
            bt_text_append(words, sizeof words, "%s: %s. ", problem->cause, problem->remedy);
        }
        EXPECT(strcmp(codes.text, self->codes) == 0, "%s gets \"%s\"", self->name, codes.text);
        for (size_t i = 0; i < COUNT_OF(self->words) && self->words[i] != NULL; i++) {
            EXPECT(strstr(words, self->words[i]) != NULL, "%s is told: %s", self->name, words);
        }
    }
}

static void a_denied_node_has_the_name_of_its_group(void **state) {
    (void)state;
    machine_facts machine;
    inspect((const char *const[]){"dev/dri/renderD128!", NULL}, &machine);
    gid_t number = geteuid() == 0 ? OTHER_GROUP : getegid();
    const struct group *entry = getgrgid(number);
    if (entry != NULL) {
        assert_string_equal(machine.render_node.group, entry->gr_name);
    } else {
        assert_int_equal(strtoul(machine.render_node.group, NULL, 10), number);
    }
}

/* Reports a device for each of a list of keys: a bus, a LUID and a UUID, with 0 for none. */
static berth_status load_cards(const backend_settings *options, device_enumeration *enumeration,
                               void **driver, bt_error *error) {
    (void)options;
    (void)driver;
    (void)error;
    static const uint8_t keys[][3] = {{0, 0, 1}, {3, 0, 2}, {0, 7, 1}, {3, 7, 0}, {4, 0, 2},
                                      {0, 0, 9}, {0, 0, 0}, {0, 0, 0}, {3, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        card_identity card = {0};
        bt_card_set_address(&card, 0, keys[i][0], 0, 0);
        bt_card_set_bytes(&card, CARD_LUID, (uint8_t[8]){keys[i][1]});
        bt_card_set_bytes(&card, CARD_UUID, (uint8_t[16]){[15] = keys[i][2]});
        bool last = i + 1 == COUNT_OF(keys);
        berth_device_info info = {.name = "",
                                  .driver = "",
                                  .kind = last ? BERTH_DEVICE_SOFTWARE : BERTH_DEVICE_DISCRETE_GPU};
        TRY(bt_enumeration_add_gpu(enumeration, (int)i, &info, &card, 0));
    }
    return BERTH_OK;
}

static void routes_that_share_a_key_get_the_best_key_of_their_card(void **state) {
    berth_context *context = *state;
    static const backend made_up = {.load = load_cards};
    context->backends[VULKAN_BACKEND].functions = &made_up;
    EXPECT_OK(context, bt_discover(context, VULKAN_BACKEND));
    const char *const one = "pci 0000:03:00.0";
    const char *const expected[] = {
        one, one, one, one, "pci 0000:04:00.0", "uuid 00000000000000000000000000000009",
        "",  "",  ""};
    assert_int_equal(context->devices.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(context->devices.items[i]->info.card, expected[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(each_machine_gets_its_diagnosis),
        cmocka_unit_test(a_denied_node_has_the_name_of_its_group),
        CONTEXT_TEST(routes_that_share_a_key_get_the_best_key_of_their_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
