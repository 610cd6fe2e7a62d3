/* Memory that holds machine code. It is never writable and executable at once. */
#ifndef BERTH_BASE_EXECUTABLE_H
#define BERTH_BASE_EXECUTABLE_H

#include <stddef.h>

/* A copy of some code that can be called; or NULL, as where the system forbids that. */
void *bt_executable_create(const void *code, size_t bytes);
void bt_executable_destroy(void *copy, size_t bytes);

#endif
