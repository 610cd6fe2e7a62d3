/* Builds each variant of a kernel when it is first needed, and keeps it for the device and, as the
 * driver's binary, in the cache. */
#include <stdlib.h>

#include "backends/opencl/internal.h"

#include "opencl_kernels.h"

#define SOURCE_ENTRY(NAME, name) [KERNEL_##NAME] = (const char *)opencl_##name,

static const char *const sources[KERNEL_COUNT] = {KERNEL_LIST(SOURCE_ENTRY)};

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
    const char *source;
    char options[512];
    uint64_t key;
} recipe;

static recipe write_recipe(const opencl_device *self, const gpu_variant *variant) {
    /* Without -w some drivers print a count of warnings, and the library must print nothing. */
    /* As on the CPU and most GPUs. An optimizer's moments decay into denormals, which are slow. */
    recipe made = {sources[variant->kernel], "-cl-std=CL1.2 -cl-denorms-are-zero -w"};
    for (int i = 0; i < MAX_CONSTANTS; i++) {
        bt_text_append(made.options, sizeof made.options, " -DCONSTANT_%d=%u", i,
                       variant->constants[i]);
    }
    made.key = bt_hash_text(bt_hash_text(self->compiler, made.source), made.options);
    return made;
}

/* NULL if there is no binary, or if the driver no longer takes it. */
static cl_program load(const opencl_device *self, const recipe *wanted) {
    size_t bytes = 0;
    void *data = bt_shelf_load(self->settings->kernels, wanted->key, &bytes);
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
static void store(const opencl_device *self, const opencl_program *built) {
    cl_program program = built->handle;
    size_t bytes = 0;
    bool has_binary = !built->is_cached && bt_shelf_is_writable(self->settings->kernels) &&
                      self->cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes,
                                               &bytes, NULL) == CL_SUCCESS &&
                      bytes > 0;
    unsigned char *binary = has_binary ? calloc(bytes, 1) : NULL;
    if (binary != NULL && self->cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary,
                                                   (void *)&binary, NULL) == CL_SUCCESS) {
        bt_shelf_store(self->settings->kernels, write_recipe(self, &built->variant).key, binary,
                       bytes);
    }
    free(binary);
}

static berth_status build(const opencl_device *self, opencl_program *made, bt_error *error) {
    recipe wanted = write_recipe(self, &made->variant);
    made->handle = load(self, &wanted);
    made->is_cached = made->handle != NULL;
    if (made->is_cached) {
        return BERTH_OK;
    }
    CL_CREATE(made->handle, CreateProgramWithSource, self->context, 1, &wanted.source, NULL);
    cl_int result =
        self->cl->BuildProgram(made->handle, 1, &self->handle, wanted.options, NULL, NULL);
    berth_status status = bt_opencl_check(result, "clBuildProgram", error);
    if (status != BERTH_OK) {
        append_build_log(self, made->handle, error);
        bt_error_prefix(error, "the kernel %s", bt_gpu_kernel_name(made->variant.kernel));
    } else if (!self->is_software) {
        store(self, made);
    }
    return status;
}

berth_status bt_opencl_program(opencl_device *self, const gpu_variant *variant, cl_program *program,
                               bt_error *error) {
    for (size_t i = 0; i < self->programs.count; i++) {
        opencl_program *known = &self->programs.items[i];
        if (bt_gpu_same_variant(&known->variant, variant)) {
            known->is_used |= !self->settings->is_searching;
            *program = known->handle;
            return BERTH_OK;
        }
    }
    opencl_program made = {*variant, .is_used = !self->settings->is_searching};
    berth_status status = build(self, &made, error);
    if (status == BERTH_OK && !LIST_PUSH(self->programs, made)) {
        status = FAIL_MEMORY(error);
    }
    if (status != BERTH_OK && made.handle != NULL) {
        self->cl->ReleaseProgram(made.handle);
    }
    *program = made.handle;
    return status;
}

/* PoCL makes a kernel's machine code at its first launch, so only a binary taken after that is
 * whole. Taking one costs it as much as compiling, so it is done last and only where it pays. */
void bt_opencl_release_programs(opencl_device *self) {
    for (size_t i = 0; i < self->programs.count; i++) {
        const opencl_program *old = &self->programs.items[i];
        if (self->is_software && old->is_used) {
            store(self, old);
        }
        self->cl->ReleaseProgram(old->handle);
    }
    free(self->programs.items);
}
