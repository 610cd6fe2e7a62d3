/* Builds each variant of a kernel when it is first needed, and keeps it for the device. */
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

static berth_status build(const opencl_device *self, const gpu_variant *variant, cl_program program,
                          bt_error *error) {
    /* Without -w some drivers print a count of warnings, and the library must print nothing. */
    char options[256] = "-cl-std=CL1.2 -w";
    for (int i = 0; i < MAX_CONSTANTS; i++) {
        bt_text_append(options, sizeof options, " -DCONSTANT_%d=%u", i, variant->constants[i]);
    }
    cl_int result = self->cl->BuildProgram(program, 1, &self->handle, options, NULL, NULL);
    berth_status status = bt_opencl_check(result, "clBuildProgram", error);
    if (status != BERTH_OK) {
        append_build_log(self, program, error);
        bt_error_prefix(error, "the kernel %s", bt_gpu_kernel_name(variant->kernel));
    }
    return status;
}

berth_status bt_opencl_program(opencl_device *self, const gpu_variant *variant, cl_program *program,
                               bt_error *error) {
    for (size_t i = 0; i < self->programs.count; i++) {
        if (bt_gpu_same_variant(&self->programs.items[i].variant, variant)) {
            *program = self->programs.items[i].handle;
            return BERTH_OK;
        }
    }
    const char *source = sources[variant->kernel];
    CL_CREATE(*program, CreateProgramWithSource, self->context, 1, &source, NULL);
    berth_status status = build(self, variant, *program, error);
    if (status == BERTH_OK && !LIST_PUSH(self->programs, ((opencl_program){*variant, *program}))) {
        status = FAIL_MEMORY(error);
    }
    if (status != BERTH_OK) {
        self->cl->ReleaseProgram(*program);
    }
    return status;
}
