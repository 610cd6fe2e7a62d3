/* A backend named "loops", which runs matrix products and ReLU in plain C, and declines the rest.
 */
#ifndef LOOPS_H
#define LOOPS_H

#include <berth/backend.h>

berth_status loops_add_backend(berth_context *context);

#endif
