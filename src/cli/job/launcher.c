/* What an MPI launcher tells the processes that it starts. */
#include <stdlib.h>

#include "cli/job/job.h"

long launched_ranks(void) {
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    count = count != NULL ? count : getenv("PMI_SIZE");
    return count != NULL ? strtol(count, NULL, 10) : 1;
}
