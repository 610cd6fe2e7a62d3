/* The conformance suite's modes. */
#include <stdio.h>

#include "backends/cpu/vector/set.h"
#include "backends/gpu/dispatch.h"
#include "base/os.h"
#include "conformance/cover.h"
#include "conformance/kernel_sets.h"
#include "conformance/suite.h"
#include "support/mirror.h"
#include "support/support.h"

/* A kernel takes a software driver up to a second to compile, so only --kernels gives every case to
 * every tile. */
enum { CASE_STRIDE = 6 };

/* The least that Vulkan guarantees, or less, with copies cut into many chunks. */
static const test_switches cramped = {
    .limits.max_buffer_bytes = 4 << 20,
    .limits.max_binding_bytes = 1 << 20,
    .limits.max_groups = 13,
    .limits.max_threads = MIN_GROUP_THREADS,
    .limits.max_shared_bytes = MIN_SHARED_BYTES,
    .limits.compute_units = 64,
    .limits.staging_bytes = 16 << 10,
    .limits.workarounds = NO_TIMESTAMPS | NO_SUBGROUPS,
    .kernels.as_gpu = true,
    .compiler.separate_buffers = true,
};

static int run_kernel_sets(case_group group) {
    int failures = 0;
    int stride = group.stride;
    int fewer = group.every_candidate ? 1 : case_stride(group.device);
    group.products_only = true;
    for (int i = 0; i < kernel_set_count(); i++) {
        kernel_set set = kernel_set_at(i);
        group.title = set.name;
        group.switches = set.switches;
        group.set = &set;
        group.stride = (set.switches.kernels.tile > 0 ? stride : 1) * fewer;
        group.first = i;
        failures += run_group(group);
    }
    return failures;
}

static int run_table(case_group group) {
    group.title = "its own limits";
    int failures = run_group(group);
    group.title = "cramped limits";
    group.stride = case_stride(group.device);
    group.switches = cramped;
    failures += run_group(group);
    group.stride = CASE_STRIDE;
    return failures + (strcmp(group.device, "cpu") != 0 ? run_kernel_sets(group) : 0);
}

static int run_kernels(case_group group) {
    group.title = "its own limits";
    group.every_candidate = true;
    int failures = run_group(group);
    /* This is for the ops other than products, whose candidates on a GPU are those of the sets. */
    case_group as_gpu = group;
    as_gpu.title = "its own limits, as a GPU";
    as_gpu.switches.kernels.as_gpu = true;
    as_gpu.every_candidate = false;
    failures += strncmp(group.device, "opencl", strlen("opencl")) == 0 ? run_group(as_gpu) : 0;
    return failures + run_kernel_sets(group);
}

/* Bindings so small that most tensors need several, and then submissions as short. */
static int run_slices(case_group group) {
    group.title = "small bindings";
    group.stride = case_stride(group.device);
    group.small_only = true;
    group.switches =
        (test_switches){.limits.max_binding_bytes = 2048, .compiler.separate_buffers = true};
    int failures = run_group(group);
    group.title = "short submissions";
    group.first = 1;
    group.switches = (test_switches){.limits.planned_flops = 1e6};
    return failures + run_group(group);
}

static int run_isolated(case_group group) {
    group.title = "isolated cases";
    group.small_only = true;
    group.isolated = true;
    group.stride = case_stride(group.device);
    group.first = 1;
    group.switches = (test_switches){.limits.max_threads = MIN_GROUP_THREADS,
                                     .kernels.as_gpu = true,
                                     .compiler.separate_buffers = true};
    return run_group(group);
}

static int run_random_sizes(case_group group) {
    int failures = run_random(group, 150);
    group.switches.kernels.method = CPU_METHOD_LIBRARY;
    return failures + (strcmp(group.device, "cpu") == 0 ? run_random(group, 300) : 0);
}

extern const vector_set bt_vectors_wide;

static int run_methods(case_group group) {
    const vector_set *sets[MAX_VECTOR_SETS + 2] = {&bt_vectors_wide};
    bt_vector_sets(sets + 1);
    int failures = 0;
    char title[64];
    group.title = title;
    group.products_only = true;
    for (const vector_set **set = sets; *set != NULL; set++) {
        for (cpu_method method = CPU_METHOD_PATCHES; method < CPU_METHOD_COUNT; method++) {
            snprintf(title, sizeof title, "%s, method %d", (*set)->name, (int)method);
            group.switches = (test_switches){.kernels.method = method,
                                             .kernels.vectors = *set,
                                             .compiler.separate_buffers = true};
            failures += run_group(group) + run_random(group, 60);
        }
    }
    return failures;
}

static berth_status add_mirror(berth_context *context) {
    const berth_backend mirror = mirror_backend();
    return berth_context_add_backend(context, &mirror);
}

/* A backend from outside is a module with a function NAME_add_backend(). */
static int run_module(const char *device_name, const char *path) {
    case_group group = {"its own limits", device_name, .may_decline = true};
    char function[64];
    snprintf(function, sizeof function, "%.*s_add_backend", (int)strcspn(device_name, ":"),
             device_name);
    void *module = bt_os_open_library((const char *[]){path, NULL});
    if (module == NULL || !bt_os_find_function(module, function, &group.add_backend)) {
        fprintf(stderr, "%s %s%s\n", path, module == NULL ? "cannot be loaded" : "has no function ",
                module == NULL ? "" : function);
        return 2;
    }
    return run_group(group) != 0;
}

static const struct {
    const char *flag;
    int (*run)(case_group group);
    const char *purpose;
} modes[] = {
    {"", run_table, "every case under each set of limits, and on a GPU some with each tile"},
    {"--cover", run_cover, "few cases, which together reach every kernel, tile and task of a GPU"},
    {"--kernels", run_kernels, "every case with each kernel that a GPU's tuner can choose"},
    {"--slices", run_slices, "the small cases, cut into slices as large ones are on a GPU"},
    {"--isolated", run_isolated, "the small cases, as tracking initialized bytes needs them"},
    {"--random", run_random_sizes, "convolutions and products of seeded random sizes"},
    {"--methods", run_methods, "products, by each of the CPU's methods and instruction sets"},
};

static int show_usage(void) {
    fprintf(stderr, "usage: conformance gradients | accessors\n"
                    "       conformance DEVICE --backend MODULE [--only NAME]\n"
                    "       conformance DEVICE [MODE] [--small] [--group TITLE] [--only NAME]\n"
                    "                   [--shard I/N]\n");
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        fprintf(stderr, "  %-12s%s\n", modes[i].flag, modes[i].purpose);
    }
    fprintf(stderr, "  %-12s%s\n", "--small", "only the cases that suit a simulator");
    fprintf(stderr, "  %-12s%s\n", "--group", "only the group of that title: \"matrix tile 3\"");
    fprintf(stderr, "  %-12s%s\n", "--only", "only the cases of that name, where * is any text");
    fprintf(stderr, "  %-12s%s\n", "--shard", "only the Ith of N equal shares, for N processes");
    return 2;
}

typedef struct {
    size_t mode;
    const char *module;
    bool small_only;
    case_filter filter;
} request;

static bool read_shard(const char *text, case_filter *filter) {
    char *rest = NULL;
    filter->shard = (int)strtol(text, &rest, 10);
    filter->shards = *rest == '/' ? (int)strtol(rest + 1, &rest, 10) : 0;
    return *rest == '\0' && filter->shard >= 1 && filter->shard <= filter->shards;
}

static bool read_option(const char *flag, const char *value, request *asked) {
    const char **text = strcmp(flag, "--backend") == 0 ? &asked->module
                        : strcmp(flag, "--group") == 0 ? &asked->filter.title
                        : strcmp(flag, "--only") == 0  ? &asked->filter.name
                                                       : NULL;
    if (text != NULL) {
        *text = value;
    }
    return text != NULL || (strcmp(flag, "--shard") == 0 && read_shard(value, &asked->filter));
}

static bool read_request(char **words, request *asked) {
    for (; *words != NULL; words++) {
        size_t mode = 1;
        while (mode < COUNT_OF(modes) && strcmp(*words, modes[mode].flag) != 0) {
            mode++;
        }
        if (mode < COUNT_OF(modes) && asked->mode == 0) {
            asked->mode = mode;
        } else if (strcmp(*words, "--small") == 0) {
            asked->small_only = true;
        } else if (words[1] != NULL && read_option(words[0], words[1], asked)) {
            words++;
        } else {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "gradients") == 0) {
        return run_group((case_group){"finite differences"}) != 0;
    }
    if (argc == 2 && strcmp(argv[1], "accessors") == 0) {
        return run_group(
                   (case_group){"through berth/node.h", "mirror", .add_backend = add_mirror}) != 0;
    }
    request asked = {0};
    if (argc < 2 || argv[1][0] == '-' || !read_request(argv + 2, &asked)) {
        return show_usage();
    }
    filter_cases(asked.filter);
    case_group group = {.device = argv[1], .small_only = asked.small_only};
    int status = asked.module != NULL ? run_module(argv[1], asked.module)
                                      : modes[asked.mode].run(group) != 0;
    if (status == 0 && cases_begun() == 0) {
        fprintf(stderr, "no case was selected\n");
        return 2;
    }
    return status;
}
