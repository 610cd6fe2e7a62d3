/* A variant's formulas, as OpenCL C. It needs no driver. */
#ifndef BERTH_BACKENDS_OPENCL_FORMULAS_H
#define BERTH_BACKENDS_OPENCL_FORMULAS_H

#include "backends/gpu/formula_code.h"
#include "base/memory.h"

/* The text that follows the kernel's. The caller frees it. NULL if there is no
 * memory. */
char *bt_opencl_write_formulas(const formula_code *code);

#endif
