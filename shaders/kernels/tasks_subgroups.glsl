/* The tasks kernel, with its nearest threads exchanging values inside a subgroup. It is a kernel of
 * its own because a driver without subgroups may not be shown their instructions. */
#define USES_SUBGROUPS
#include "kernels/tasks.glsl"
