/* Says why a GPU is missing, from what the backends found and what the system has. */
#ifndef BERTH_CORE_DEVICE_DOCTOR_H
#define BERTH_CORE_DEVICE_DOCTOR_H

#include "base/machine.h"
#include "core/device/backend.h"

/* A device that a GPU API reported, whether or not Berth may use it. */
typedef struct {
    card_identity card;
    bool software;
    bool refused;                          /* By its self-test. */
    berth_device_info *info;               /* NULL if it is hidden, or below the minimum. */
    const berth_device_problem *shortfall; /* Why it is below the minimum, or NULL. */
} sighting;

typedef struct {
    const machine_facts *machine;
    bool searched[BACKEND_COUNT]; /* The GPU APIs that were asked for this machine's devices. */
    const sighting *sightings;
    size_t sighting_count;
    const berth_device_problem *const *problems; /* As the backends reported them. */
    size_t problem_count;
} evidence;

/* The text of berth_device_problem.code. */
const char *bt_problem_name(problem_code code);

/* Sets the list's problems: those of the backends that are worth a user's attention, then what
 * keeps each GPU from being found. It reads nothing but the evidence. */
berth_status bt_diagnose(const evidence *known, region *memory, berth_device_list *list,
                         bt_error *error);

#endif
