/* The only file that knows which version of oneDNN it is built against. */
#include "backends/cpu/onednn_shim.h"

#include <oneapi/dnnl/dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/onednn.h"
#include "base/numbers.h"

short_text bt_onednn_version(void) {
    const dnnl_version_t *version = dnnl_version();
    short_text result;
    snprintf(result.text, sizeof result.text, "oneDNN %d.%d.%d", version->major, version->minor,
             version->patch);
    return result;
}

berth_status bt_onednn_check(dnnl_status_t status, const char *action, bt_error *error) {
    if (status == dnnl_success) {
        return BERTH_OK;
    }
    berth_status result = BERTH_ERROR_DEVICE;
    if (status == dnnl_out_of_memory) {
        result = BERTH_ERROR_MEMORY;
    } else if (status == dnnl_unimplemented) {
        result = BERTH_ERROR_UNSUPPORTED;
    }
    return FAIL(error, result, "oneDNN could not %s: %s", action, dnnl_status2str(status));
}

typedef struct {
    dnnl_dims_t strides;
    dnnl_dims_t gaps; /* oneDNN's dilation is the gap between taps, so 0 means none. */
    dnnl_dims_t before;
    dnnl_dims_t after;
} geometry;

static geometry geometry_of(const window_attributes *window) {
    geometry result = {0};
    const window_axis *axes[] = {&window->y, &window->x};
    for (int i = 0; i < 2; i++) {
        const window_axis *axis = axes[i];
        int64_t reach = (axis->output - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
        result.strides[i] = axis->stride;
        result.gaps[i] = axis->dilation - 1;
        result.before[i] = axis->before;
        result.after[i] = max_of(reach - axis->input - axis->before, 0);
    }
    return result;
}

#if DNNL_VERSION_MAJOR >= 3

dnnl_status_t bt_onednn_layout_create(onednn_layout *layout, int rank, const dnnl_dims_t dims,
                                      dnnl_format_tag_t tag) {
    dnnl_memory_desc_t made = NULL;
    dnnl_status_t status = dnnl_memory_desc_create_with_tag(&made, rank, dims, dnnl_f32, tag);
    *layout = made;
    return status;
}

void bt_onednn_layout_destroy(onednn_layout layout) {
    if (layout != NULL) {
        dnnl_memory_desc_destroy((dnnl_memory_desc_t)layout);
    }
}

dnnl_status_t bt_onednn_describe_conv(dnnl_primitive_desc_t *result, dnnl_engine_t engine,
                                      op_kind kind, const window_attributes *window,
                                      const onednn_conv_layouts *layouts,
                                      const_dnnl_primitive_desc_t forward,
                                      const_dnnl_primitive_attr_t attributes) {
    geometry g = geometry_of(window);
    if (kind == OP_CONV) {
        return dnnl_convolution_forward_primitive_desc_create(
            result, engine, dnnl_forward_training, dnnl_convolution_direct, layouts->source,
            layouts->weights, layouts->bias, layouts->destination, g.strides, g.gaps, g.before,
            g.after, attributes);
    }
    if (kind == OP_CONV_INPUT_GRAD) {
        return dnnl_convolution_backward_data_primitive_desc_create(
            result, engine, dnnl_convolution_direct, layouts->source, layouts->weights,
            layouts->destination, g.strides, g.gaps, g.before, g.after, forward, attributes);
    }
    return dnnl_convolution_backward_weights_primitive_desc_create(
        result, engine, dnnl_convolution_direct, layouts->source, layouts->weights, NULL,
        layouts->destination, g.strides, g.gaps, g.before, g.after, forward, attributes);
}

#else

dnnl_status_t bt_onednn_layout_create(onednn_layout *layout, int rank, const dnnl_dims_t dims,
                                      dnnl_format_tag_t tag) {
    dnnl_memory_desc_t *made = malloc(sizeof *made);
    *layout = made;
    return made == NULL ? dnnl_out_of_memory
                        : dnnl_memory_desc_init_by_tag(made, rank, dims, dnnl_f32, tag);
}

void bt_onednn_layout_destroy(onednn_layout layout) {
    free((void *)layout);
}

dnnl_status_t bt_onednn_describe_conv(dnnl_primitive_desc_t *result, dnnl_engine_t engine,
                                      op_kind kind, const window_attributes *window,
                                      const onednn_conv_layouts *layouts,
                                      const_dnnl_primitive_desc_t forward,
                                      const_dnnl_primitive_attr_t attributes) {
    geometry g = geometry_of(window);
    dnnl_convolution_desc_t pass;
    dnnl_status_t status = dnnl_success;
    if (kind == OP_CONV) {
        status = dnnl_dilated_convolution_forward_desc_init(
            &pass, dnnl_forward_training, dnnl_convolution_direct, layouts->source,
            layouts->weights, layouts->bias, layouts->destination, g.strides, g.gaps, g.before,
            g.after);
    } else if (kind == OP_CONV_INPUT_GRAD) {
        status = dnnl_dilated_convolution_backward_data_desc_init(
            &pass, dnnl_convolution_direct, layouts->source, layouts->weights, layouts->destination,
            g.strides, g.gaps, g.before, g.after);
    } else {
        status = dnnl_dilated_convolution_backward_weights_desc_init(
            &pass, dnnl_convolution_direct, layouts->source, layouts->weights, NULL,
            layouts->destination, g.strides, g.gaps, g.before, g.after);
    }
    return status != dnnl_success
               ? status
               : dnnl_primitive_desc_create(result, &pass, attributes, engine, forward);
}

#endif
