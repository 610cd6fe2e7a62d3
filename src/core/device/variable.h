/* Variables, and keeping their copies on several devices coherent.
 *
 * The value is in `host` if that is set, or else in any device copy that is current, or else it is
 * all zeros. A device copy never moves, because recorded segments hold its address.
 */
#ifndef BERTH_CORE_DEVICE_VARIABLE_H
#define BERTH_CORE_DEVICE_VARIABLE_H

#include "core/device/device.h"

typedef struct {
    endpoint place;
    memory_block *block; /* NULL where the device reads borrowed memory in place. */
    int programs; /* How many hold its address. A stale device copy that has none is freed. */
    bool current;
} device_copy;

struct berth_variable {
    berth_context *context;
    int references;
    char *name;
    tensor_type type;
    void *host;      /* Unless it is borrowed, it is freed once a device has the value. */
    bool borrowed;   /* The application's memory, which nothing may update. */
    bool streamed;   /* Whether it holds a few batches of a data set, and nothing to keep. */
    bool is_counted; /* For the check of the budget, while it runs. */
    uint64_t writes; /* By the host. */
    LIST(device_copy) device_copies;
};

/* A variable of zeros. */
berth_status bt_variable_create(berth_context *context, const char *name, tensor_type type,
                                berth_variable **variable);

/* A read-only variable over the application's array, which is not copied on the host. */
berth_status bt_variable_borrow(berth_context *context, const char *name, const berth_array *array,
                                berth_variable **variable);

berth_variable *bt_variable_retain(berth_variable *variable);

/* Gives each variable a device copy on `target`. The new ones share as few buffers as will hold
 * them, which are freed with the last of them. */
berth_status bt_variables_reserve(device *target, berth_variable *const *variables, size_t count);

/* A program takes, and gives up, the address of the device copy that was reserved on a device. */
buffer_span bt_variable_bind(berth_variable *variable, const device *target);
void bt_variable_unbind(berth_variable *variable, const device *target);

/* Frees the device copies that are neither current nor held by a program. */
void bt_variable_drop_unwanted(berth_variable *variable);

/* Makes the device copy on `target` current, moving the value there if need be. */
berth_status bt_variable_fetch(berth_variable *variable, device *target);

/* Notes that `target` is changing its device copy, which outdates the others. */
void bt_variable_changed_on(berth_variable *variable, const device *target);

bool bt_variable_is_allocated_on(const berth_variable *variable, const device *target);
bool bt_variable_is_current_on(const berth_variable *variable, const device *target);

/* Whether the host can reach the value only by a copy from a device. */
bool bt_variable_is_away(const berth_variable *variable);

/* Frees the copies of borrowed memory that no program is using. */
void bt_variable_drop_copies(berth_variable *variable);

/* Whether the value is known to be zeros without reading it. */
bool bt_variable_is_zeros(const berth_variable *variable);

/* Sets the value to zeros. No data moves. */
void bt_variable_clear(berth_variable *variable);

/* Sets the value to `data`, which came from malloc() and is now the variable's, or is NULL. */
void bt_variable_adopt(berth_variable *variable, void *data);

/* Queues `bytes` for the beginning of each device copy that a program holds, as
 * bt_transfer_queue(). */
berth_status bt_variable_send(berth_variable *variable, const void *data, int64_t bytes,
                              upload_meter *meter, queue_mark *mark);

/* Reads the value into new memory for free(), which is NULL after a failure. */
berth_status bt_variable_copy_out(berth_variable *variable, void **data, size_t *bytes);

enum { MAX_READ_TOGETHER = MAX_TICKETS_IN_FLIGHT };

/* Reads variables into consecutive places in `data`, with one wait for those on one device. */
berth_status bt_variables_read(berth_variable *const *variables, size_t count, void *data);

#endif
