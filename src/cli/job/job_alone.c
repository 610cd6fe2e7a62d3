/* A job of one process, which becomes berth-mpi if it was launched as one of several. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/job/job.h"

#ifdef _WIN32
outcome start_job(char **argv) {
    (void)argv;
    return launched_ranks() <= 1 ? EXIT_DONE
                                 : BAD_INPUT("on Windows, berth trains as one rank only");
}
#else
outcome start_job(char **argv) {
    if (launched_ranks() <= 1) {
        return EXIT_DONE;
    }
    char own[PATH_MAX] = "";
    bool is_known = readlink("/proc/self/exe", own, sizeof own - 1) > 0;
    char other[PATH_MAX + sizeof "-mpi"];
    snprintf(other, sizeof other, "%s-mpi", is_known ? own : argv[0]);
    execvp(other, argv);
    return BAD_INPUT("several ranks need %s, which cannot be run: %s; install Open MPI, and "
                     "build Berth again",
                     other, strerror(errno));
}
#endif

bool is_first_rank(void) {
    return true;
}

outcome join_ranks(berth_model *model) {
    (void)model;
    return EXIT_DONE;
}

outcome end_job(outcome result) {
    return result;
}
