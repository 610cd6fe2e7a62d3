/* The devices, and the other processes, that share each batch. */
#ifndef BERTH_CORE_DEVICE_DEVICE_GROUP_H
#define BERTH_CORE_DEVICE_DEVICE_GROUP_H

#include "berth/ranks.h"
#include "core/device/context.h"

enum { MAX_REPLICAS = 8 };

/* Each device has a replica of the graph. The first also owns the weights, and updates them. */
typedef struct {
    size_t count;
    device *devices[MAX_REPLICAS];
    double shares[MAX_REPLICAS]; /* In proportion. They are all 0 until they are settled. */
    bool is_named;
    short_text reason;
    const berth_ranks *ranks;  /* NULL for a process that is alone. */
    const double *rank_shares; /* In proportion, one for each; or NULL if they are equal. */
} device_group;

/* Whether a step needs more than an ordinary plan. It accepts NULL. */
static inline bool device_group_shares(const device_group *self) {
    return self != NULL && (self->count > 1 || self->ranks != NULL);
}

/* Resolves a name such as "cpu", "cpu+vulkan" or "cpu@1+vulkan@3", without those of several devices
 * that are lost. The count is 0 if the name leaves the choice to Berth. */
berth_status bt_select_device_group(berth_context *context, const char *name, device_group *found);

/* Fails if the name is that of several devices. `subject` is what cannot have them. */
berth_status bt_expect_one_device(berth_context *context, const char *name, const char *subject);

/* Such as "cpu+vulkan:0". */
short_text bt_device_group_name(const device_group *self);

/* The same with any shares, which are whole numbers, as bt_select_device_group() reads them. */
short_text bt_device_group_name_with_shares(const device_group *self);

/* Whether two devices are, or for all that is known may be, one card. */
bool bt_may_be_one_card(const device *a, const device *b);

/* The ledger's name for the other end of an exchange. */
#define OTHER_RANKS "ranks"

/* The application's two functions, with a message for a failure that it gave none for. */
berth_status bt_ranks_start(const berth_ranks *ranks, berth_context *context, berth_collective kind,
                            void *data, size_t bytes, void **request);
berth_status bt_ranks_finish(const berth_ranks *ranks, berth_context *context, void *request,
                             bool waits, bool *done);

typedef struct {
    const double *shares; /* In proportion, or NULL for equal ones. */
    size_t count;
    int64_t total;
    int64_t least; /* A part has this many samples, or none; unless the total is less. */
} division;

/* The samples before a part. Every process that is given the same gets the same. */
int64_t bt_samples_before(division whole, size_t part);

static inline int64_t samples_of(division whole, size_t part) {
    return bt_samples_before(whole, part + 1) - bt_samples_before(whole, part);
}

/* Divides a batch among the ranks, and this rank's part into `counts`, one for each device.
 * Returns the samples that
 * come before that part. */
int64_t bt_divide_batch(const device_group *self, int64_t samples, int64_t least, int64_t *counts);

#endif
