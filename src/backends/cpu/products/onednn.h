/* The kernels that call oneDNN. They exist only if BERTH_WITH_ONEDNN is set. */
#ifndef BERTH_BACKENDS_CPU_PRODUCTS_ONEDNN_H
#define BERTH_BACKENDS_CPU_PRODUCTS_ONEDNN_H

#include "backends/cpu/kernel.h"

/* Such as "oneDNN 2.6.3". */
short_text bt_onednn_version(void);

extern const cpu_kernel bt_onednn_matmul;

/* Serves the forward pass and both gradients. */
extern const cpu_kernel bt_onednn_convolution;

#endif
