/* Writes values into a task's record, in the forms that the kernel reads. */
#include <string.h>

#include "backends/gpu/tasks/task.h"

uint bt_float_setting(float value) {
    uint bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void bt_set_divisor(task_record *record, int first_setting, int64_t value) {
    divisor by = bt_gpu_divisor(value);
    memcpy(&record->settings[first_setting], &by, sizeof by);
}

void bt_set_seed(task_record *record, uint64_t seed) {
    record->settings[SEED_LOW] = (uint)seed;
    record->settings[SEED_HIGH] = (uint)(seed >> 32);
}
