/* How a backend that is being loaded reports its devices, or why it has none. */
#ifndef BERTH_CORE_DEVICE_ENUMERATION_H
#define BERTH_CORE_DEVICE_ENUMERATION_H

#include "berth/context.h"
#include "core/device/card.h"

/* Where a backend reports what it finds. The core copies the strings. */
typedef struct device_enumeration device_enumeration;

/* Reports the backend's device number `index`. The core fills in `info->id`. */
berth_status bt_enumeration_add_device(device_enumeration *enumeration, int index,
                                       const berth_device_info *info);

/* The same for a GPU API's device, of which the core fills in `info->card` too. `compiler` is a
 * hash that changes with the driver and with the kernels, and so says when to test it again. */
berth_status bt_enumeration_add_gpu(device_enumeration *enumeration, int index,
                                    const berth_device_info *info, const card_identity *card,
                                    uint64_t compiler);

/* Reports a GPU API's device that is below Berth's minimum. */
berth_status bt_enumeration_reject_gpu(device_enumeration *enumeration, berth_device_kind kind,
                                       const card_identity *card, const char *cause,
                                       const char *remedy);

/* The codes of docs/commands.md that loading a backend can give. */
typedef enum {
    PROBLEM_NOT_BUILT,
    PROBLEM_HIDDEN,
    PROBLEM_NO_LOADER,
    PROBLEM_NO_DRIVER,
    PROBLEM_BROKEN_DRIVER,
    PROBLEM_NO_DEVICE,
    PROBLEM_BELOW_MINIMUM,
    PROBLEM_FAILED_SELF_TEST,
    PROBLEM_MEMORY_LIMIT,
    PROBLEM_DRIVER_SETTING,
    ENUMERATION_PROBLEMS
} problem_code;

berth_status bt_enumeration_add_problem(device_enumeration *enumeration, problem_code code,
                                        const char *cause, const char *remedy);

#endif
