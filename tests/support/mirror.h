/* A backend that is added as an application's would be. It rebuilds each op from what berth/node.h
 * tells of it, and runs that on the reference. So it conforms only if the accessors tell all. */
#ifndef BERTH_TESTS_SUPPORT_MIRROR_H
#define BERTH_TESTS_SUPPORT_MIRROR_H

#include "berth/backend.h"

/* Its name is "mirror", and it has one software device. It declines only fused ops. */
berth_backend mirror_backend(void);

#endif
