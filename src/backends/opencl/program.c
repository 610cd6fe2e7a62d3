/* Builds a variant of a kernel, and keeps the driver's binary of it in the cache. */
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/formulas.h"
#include "backends/opencl/internal.h"

#include "opencl_kernels.h"

#define SOURCE_ENTRY(NAME, name) \
    [KERNEL_##NAME] = {opencl_##name, COUNT_OF(opencl_##name), opencl_##name##_digest},

static const struct {
    const char *const *pieces;
    size_t count;
    uint64_t digest;
} sources[KERNEL_COUNT] = {KERNEL_LIST(SOURCE_ENTRY)};

uint64_t bt_opencl_hash_kernels(uint64_t seed) {
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        seed = bt_hash(seed, &sources[i].digest, sizeof sources[i].digest);
    }
    return seed;
}

static void append_build_log(const opencl_device *self, cl_program program, bt_error *error) {
    size_t size = 0;
    self->cl->GetProgramBuildInfo(program, self->handle, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log != NULL) {
        self->cl->GetProgramBuildInfo(program, self->handle, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        bt_text_append(error->message, sizeof error->message, ": %s", log);
    }
    free(log);
}

/* All that decides what the compiler makes of a variant. */
typedef struct {
    char options[512];
    uint64_t key;
} recipe;

static recipe write_recipe(const opencl_device *self, const gpu_variant *variant) {
    /* Without -w some drivers print a count of warnings, and the library must print nothing. */
    /* As on the CPU and most GPUs. An optimizer's moments decay into denormals, which are slow. */
    recipe made = {"-cl-std=CL1.2 -cl-denorms-are-zero -w"};
    for (int i = 0; i < MAX_CONSTANTS; i++) {
        bt_text_append(made.options, sizeof made.options, " -DCONSTANT_%d=%u", i,
                       variant->constants[i]);
    }
    const uint64_t *digest = &sources[variant->kernel].digest;
    made.key = bt_hash_text(bt_hash(self->compiler, digest, sizeof *digest), made.options);
    made.key = bt_gpu_hash_variant(made.key, variant);
    return made;
}

/* NULL if there is no binary, or if the driver no longer takes it. */
static cl_program load(const opencl_device *self, const recipe *wanted) {
    size_t bytes = 0;
    void *data = bt_shelf_load(self->gpu.settings->kernels, wanted->key, &bytes);
    const unsigned char *binary = data;
    cl_program program = data == NULL
                             ? NULL
                             : self->cl->CreateProgramWithBinary(self->context, 1, &self->handle,
                                                                 &bytes, &binary, NULL, NULL);
    if (program != NULL && self->cl->BuildProgram(program, 1, &self->handle, wanted->options, NULL,
                                                  NULL) != CL_SUCCESS) {
        self->cl->ReleaseProgram(program);
        program = NULL;
    }
    free(data);
    return program;
}

/* A driver may compile more to make a binary, so it is not asked for one that cannot be kept. */
static void store(const opencl_device *self, const gpu_program *built) {
    cl_program program = built->handle.pointer;
    size_t bytes = 0;
    bool has_binary = !built->is_cached && bt_shelf_is_writable(self->gpu.settings->kernels) &&
                      self->cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes,
                                               &bytes, NULL) == CL_SUCCESS &&
                      bytes > 0;
    unsigned char *binary = has_binary ? calloc(bytes, 1) : NULL;
    if (binary != NULL && self->cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary,
                                                   (void *)&binary, NULL) == CL_SUCCESS) {
        bt_shelf_store(self->gpu.settings->kernels, write_recipe(self, &built->variant).key, binary,
                       bytes);
    }
    free(binary);
}

static berth_status create_from_text(const opencl_device *self, gpu_program *made,
                                     bt_error *error) {
    char *formulas = bt_opencl_write_formulas(&made->variant.formulas);
    size_t count = sources[made->variant.kernel].count;
    const char **parts = (const char **)calloc(count + 1, sizeof *parts);
    if (formulas == NULL || parts == NULL) {
        free(formulas);
        free((void *)parts);
        return FAIL_MEMORY(error);
    }
    memcpy((void *)parts, (const void *)sources[made->variant.kernel].pieces,
           count * sizeof *parts);
    parts[count] = formulas;
    cl_int result = CL_SUCCESS;
    made->handle.pointer =
        self->cl->CreateProgramWithSource(self->context, (cl_uint)count + 1, parts, NULL, &result);
    free((void *)parts);
    free(formulas);
    return bt_opencl_check(result, "clCreateProgramWithSource", error);
}

static berth_status build(const opencl_device *self, gpu_program *made, bt_error *error) {
    recipe wanted = write_recipe(self, &made->variant);
    made->handle.pointer = load(self, &wanted);
    made->is_cached = made->handle.pointer != NULL;
    if (made->is_cached) {
        return BERTH_OK;
    }
    TRY(create_from_text(self, made, error));
    cl_int result =
        self->cl->BuildProgram(made->handle.pointer, 1, &self->handle, wanted.options, NULL, NULL);
    berth_status status = bt_opencl_check(result, "clBuildProgram", error);
    if (status != BERTH_OK) {
        status = error->status = BERTH_ERROR_DEVICE; /* Even if the compiler ran out of memory. */
        append_build_log(self, made->handle.pointer, error);
    } else if (!self->is_software) {
        store(self, made);
    }
    return status;
}

static berth_status read_allowed_threads(const opencl_device *self, gpu_program *built,
                                         bt_error *error) {
    cl_kernel kernel = NULL;
    CL_CREATE(kernel, CreateKernel, built->handle.pointer, "run");
    size_t allowed = 0;
    cl_int result = self->cl->GetKernelWorkGroupInfo(
        kernel, self->handle, CL_KERNEL_WORK_GROUP_SIZE, sizeof allowed, &allowed, NULL);
    self->cl->ReleaseKernel(kernel);
    built->allowed_threads = (int64_t)allowed;
    return bt_opencl_check(result, "clGetKernelWorkGroupInfo", error);
}

berth_status bt_opencl_compile(const gpu_device *device, gpu_program *program, bt_error *error) {
    const opencl_device *self = (const opencl_device *)device;
    berth_status status = build(self, program, error);
    status = status != BERTH_OK ? status : read_allowed_threads(self, program, error);
    if (status != BERTH_OK && program->handle.pointer != NULL) {
        self->cl->ReleaseProgram(program->handle.pointer);
    }
    return status;
}

/* PoCL makes a kernel's machine code at its first launch, so only a binary taken after that is
 * whole. Taking one costs it as much as compiling, so it is done last and only where it pays. */
static void store_late(const opencl_device *self) {
    const gpu_device *gpu = &self->gpu;
    double wanted = 0;
    for (size_t i = 0; i < gpu->programs.count; i++) {
        wanted += gpu->programs.items[i].is_used && !gpu->programs.items[i].is_cached;
    }
    if (wanted == 0 || !bt_shelf_is_writable(gpu->settings->kernels)) {
        return;
    }
    activity_stack *activities = gpu->settings->activities;
    bt_error unseen;
    berth_status status = BERTH_OK;
    double stored = 0;
    bt_activity_begin(activities, 0, "saving the kernels of %s", gpu->id);
    for (size_t i = 0; status == BERTH_OK && i < gpu->programs.count; i++) {
        const gpu_program *next = &gpu->programs.items[i];
        if (next->is_used && !next->is_cached) {
            store(self, next);
            status = bt_activity_report(activities, ++stored / wanted, &unseen);
        }
    }
    bt_activity_end(activities, status, &unseen);
}

void bt_opencl_release_programs(opencl_device *self) {
    if (self->is_software) {
        store_late(self);
    }
    for (size_t i = 0; i < self->gpu.programs.count; i++) {
        self->cl->ReleaseProgram(self->gpu.programs.items[i].handle.pointer);
    }
    free(self->gpu.programs.items);
}
