/* One face for the parts of oneDNN's C API that differ between versions 2 and 3. */
#ifndef BERTH_BACKENDS_CPU_PRODUCTS_ONEDNN_SHIM_H
#define BERTH_BACKENDS_CPU_PRODUCTS_ONEDNN_SHIM_H

#include <oneapi/dnnl/dnnl.h>

#include "core/types/operation.h"

/* A description of memory. Version 2 has it as a struct, and version 3 as a handle. */
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t onednn_layout;
#else
typedef const dnnl_memory_desc_t *onednn_layout;
#endif

/* Turns a status into Berth's. `action` completes "oneDNN could not ...". */
berth_status bt_onednn_check(dnnl_status_t status, const char *action, bt_error *error);

/* Describes float memory, which bt_onednn_layout_destroy() releases. */
dnnl_status_t bt_onednn_layout_create(onednn_layout *layout, int rank, const dnnl_dims_t dims,
                                      dnnl_format_tag_t tag);
void bt_onednn_layout_destroy(onednn_layout layout);

/* The layouts of a convolution's tensors, or of their gradients. `bias` may be NULL. */
typedef struct {
    onednn_layout source;
    onednn_layout weights;
    onednn_layout bias;
    onednn_layout destination;
} onednn_conv_layouts;

/* The name of the kernel that oneDNN chose, such as "jit:avx2". */
const char *bt_onednn_implementation(const_dnnl_primitive_desc_t description);

/* Describes the pass that `kind` names. A gradient needs the `forward` pass as a hint. */
dnnl_status_t bt_onednn_describe_conv(dnnl_primitive_desc_t *result, dnnl_engine_t engine,
                                      op_kind kind, const window_attributes *window,
                                      const onednn_conv_layouts *layouts,
                                      const_dnnl_primitive_desc_t forward,
                                      const_dnnl_primitive_attr_t attributes);

#endif
