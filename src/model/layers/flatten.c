/* Flatten: each sample as one vector. Nothing is copied. */
#include "model/layer.h"

static berth_tensor *call_flatten(layer_call *call, berth_tensor *x) {
    int64_t batch = x->type.shape.dims[0];
    return berth_op_reshape(call->graph, x, BERTH_SHAPE(batch, type_count(&x->type) / batch));
}

const layer_class bt_layer_flatten = {{CONFIG_LAYER, "Flatten", "flatten", NULL, NULL, 0},
                                      call_flatten};

berth_config *berth_flatten(void) {
    return bt_config_create(&bt_layer_flatten.base);
}
