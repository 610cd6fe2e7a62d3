/* The switches that lead a GPU to each of its kernels for products, whichever it would prefer. */
#ifndef BERTH_TESTS_CONFORMANCE_KERNEL_SETS_H
#define BERTH_TESTS_CONFORMANCE_KERNEL_SETS_H

#include "core/device/backend.h"

typedef struct {
    char name[32];
    test_switches switches;
} kernel_set;

/* There is one for each method other than the tiles, and then one for each tile. */
int kernel_set_count(void);
kernel_set kernel_set_at(int index);

/* Whether the kernel of this name is of the set's method or tile. */
bool kernel_set_holds(const kernel_set *self, const char *kernel_name);

#endif
