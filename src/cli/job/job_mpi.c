/* A job of MPI ranks: one of them speaks, and none is left waiting for one that has failed. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "berth/mpi.h"
#include "cli/job/job.h"

/* How long a rank that has failed waits to see whether the others are ending too. Rank 0 gives up
 * first, so that a mistake which all would find in time is reported once. */
static const double patience_seconds = 2;

static struct {
    int rank;
    MPI_Comm ending; /* Of its own, since other ranks may be in any collective. */
    char error[4096];
} job;

outcome start_job(char **argv) {
    (void)argv;
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &job.ending);
    int count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    if (count < launched_ranks()) {
        return BAD_INPUT(
            "%ld ranks were launched, but MPI finds %d; use the mpirun of the MPI that "
            "Berth was built with",
            launched_ranks(), count);
    }
    if (job.rank == 0) {
        return EXIT_DONE;
    }
    hold_errors(job.error, sizeof job.error);
    return freopen("/dev/null", "w", stdout) != NULL
               ? EXIT_DONE
               : FAILED("cannot open /dev/null: %s", strerror(errno));
}

bool is_first_rank(void) {
    return job.rank == 0;
}

outcome join_ranks(berth_model *model) {
    return check(berth_model_context(model), berth_model_set_communicator(model, MPI_COMM_WORLD));
}

static void report_own_error(void) {
    if (job.rank > 0) {
        hold_errors(NULL, 0);
        report_error("rank %d: %s", job.rank, job.error);
    }
}

/* It sleeps, since rank 0 may still be timing the machine for a report. */
static bool await_all(MPI_Request *request, bool is_patient) {
    double deadline = MPI_Wtime() + (job.rank == 0 ? 1 : 2) * patience_seconds;
    int ended = 0;
    while (MPI_Test(request, &ended, MPI_STATUS_IGNORE) == MPI_SUCCESS && !ended &&
           (is_patient || MPI_Wtime() < deadline)) {
        bt_os_sleep(2e-3);
    }
    return ended;
}

outcome end_job(outcome result) {
    enum { STATUSES = 256 };
    bool failed = result > EXIT_DONE;
    /* An interruption reaches every rank, and rank 0 then needs time to save. */
    bool is_patient = !failed || result >= EXIT_INTERRUPTED;
    long first_failure = failed ? (long)job.rank * STATUSES + result : LONG_MAX;
    MPI_Request request = MPI_REQUEST_NULL;
    fflush(stdout);
    MPI_Iallreduce(MPI_IN_PLACE, &first_failure, 1, MPI_LONG, MPI_MIN, job.ending, &request);
    if (!await_all(&request, is_patient)) {
        report_own_error();
        MPI_Abort(MPI_COMM_WORLD, failed ? (int)result : EXIT_FAILED);
    }
    if (first_failure != LONG_MAX && first_failure / STATUSES == job.rank) {
        report_own_error();
    }
    MPI_Finalize();
    return first_failure == LONG_MAX ? result : (outcome)(first_failure % STATUSES);
}
