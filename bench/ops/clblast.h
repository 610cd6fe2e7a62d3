/* CLBlast's sgemm, as a peer. The library is opened at run time, so nothing depends on it. */
#ifndef BERTH_BENCH_OPS_CLBLAST_H
#define BERTH_BENCH_OPS_CLBLAST_H

#include "product.h"

typedef struct clblast_product clblast_product;

/* Whether it can run on a device, which takes OpenCL. */
bool clblast_suits(const char *device_id);

/* Sets up the same product as `twin` on one of Berth's OpenCL devices, with a queue and buffers of
 * its own. The result is NULL if the device does not suit it, or CLBlast is not installed. Call
 * clblast_close() whether or not it succeeds. */
outcome clblast_open(clblast_product **result, const berth_device_info *device,
                     const product *twin);

/* Queues the runs and waits for them. */
outcome clblast_run(clblast_product *self, int64_t runs);

outcome clblast_read(const clblast_product *self, float *values);
void clblast_close(clblast_product *self);

#endif
