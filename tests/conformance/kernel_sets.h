/* The switches that lead a GPU to each of its kernels for products, whichever it would prefer. */
#ifndef BERTH_TESTS_CONFORMANCE_KERNEL_SETS_H
#define BERTH_TESTS_CONFORMANCE_KERNEL_SETS_H

#include "core/backend.h"

typedef struct {
    char name[32];
    test_switches switches;
} kernel_set;

/* There is one for each method other than the tiles, and then one for each tile. */
int kernel_set_count(void);
kernel_set kernel_set_at(int index);

#endif
