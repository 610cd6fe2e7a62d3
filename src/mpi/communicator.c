/* Berth's collectives, as MPI's non-blocking ones. */
#include <limits.h>
#include <stdlib.h>

#include "base/hold.h"

#include "berth/mpi.h"

typedef struct {
    MPI_Comm communicator;
    int rank;
    int count;
} mpi_group;

static berth_status check(berth_context *context, int result) {
    if (result == MPI_SUCCESS) {
        return BERTH_OK;
    }
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, cause, &length);
    return berth_context_fail(context, BERTH_ERROR_DEVICE, cause);
}

/* MPI answers these two questions on any thread. */
static bool is_allowed_thread(void) {
    int level = MPI_THREAD_SINGLE;
    int is_main = 0;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    return is_main || level >= MPI_THREAD_SERIALIZED;
}

static berth_status refuse_thread(berth_context *context) {
    return berth_context_fail(
        context, BERTH_ERROR_ARGUMENT,
        "MPI may be called only on the thread that initialized it; call Berth "
        "there, or give MPI_Init_thread() MPI_THREAD_SERIALIZED");
}

static int begin(const mpi_group *self, berth_collective kind, void *data, int bytes,
                 MPI_Request *request) {
    int floats = bytes / (int)sizeof(float);
    switch (kind) {
    case BERTH_COLLECTIVE_SUM_TO_ALL:
        return MPI_Iallreduce(MPI_IN_PLACE, data, floats, MPI_FLOAT, MPI_SUM, self->communicator,
                              request);
    case BERTH_COLLECTIVE_SUM_TO_FIRST:
        return MPI_Ireduce(self->rank == 0 ? MPI_IN_PLACE : data, self->rank == 0 ? data : NULL,
                           floats, MPI_FLOAT, MPI_SUM, 0, self->communicator, request);
    case BERTH_COLLECTIVE_COPY_FROM_FIRST:
        return MPI_Ibcast(data, bytes, MPI_BYTE, 0, self->communicator, request);
    case BERTH_COLLECTIVE_GATHER_TO_ALL:
        return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, data, bytes / self->count, MPI_BYTE,
                              self->communicator, request);
    }
    return MPI_ERR_OP;
}

static berth_status start(void *user, berth_context *context, berth_collective kind, void *data,
                          size_t bytes, void **request) {
    if (!is_allowed_thread()) {
        return refuse_thread(context);
    }
    if (bytes > INT_MAX) {
        return berth_context_fail(context, BERTH_ERROR_UNSUPPORTED,
                                  "one weight of 2 GiB or more is too large for an MPI message");
    }
    *request = malloc(sizeof(MPI_Request));
    if (*request == NULL) {
        return berth_context_fail(context, BERTH_ERROR_MEMORY, "out of host memory");
    }
    berth_status status = check(context, begin(user, kind, data, (int)bytes, *request));
    if (status != BERTH_OK) {
        free(*request);
    }
    return status;
}

static berth_status finish(void *user, berth_context *context, void *request, bool wait,
                           bool *done) {
    (void)user;
    int ended = wait;
    int result =
        wait ? MPI_Wait(request, MPI_STATUS_IGNORE) : MPI_Test(request, &ended, MPI_STATUS_IGNORE);
    *done = result == MPI_SUCCESS && ended;
    if (result != MPI_SUCCESS || ended) {
        free(request);
    }
    return check(context, result);
}

/* A communicator that cannot be freed here goes when MPI ends. */
static void release(void *user) {
    mpi_group *self = user;
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized && self->communicator != MPI_COMM_NULL && is_allowed_thread()) {
        MPI_Comm_free(&self->communicator);
    }
    free(self);
}

static berth_status join(mpi_group *self, berth_context *context, MPI_Comm communicator) {
    int initialized = 0;
    int finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized || communicator == MPI_COMM_NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "MPI is not running, or the communicator is MPI_COMM_NULL");
    }
    if (!is_allowed_thread()) {
        return refuse_thread(context);
    }
    int result = MPI_Comm_dup(communicator, &self->communicator);
    if (result == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(self->communicator, MPI_ERRORS_RETURN);
        MPI_Comm_rank(self->communicator, &self->rank);
        MPI_Comm_size(self->communicator, &self->count);
    }
    return check(context, result);
}

berth_status berth_model_set_communicator(berth_model *model, MPI_Comm communicator) {
    HOLD(berth_model_context(model));
    if (model == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    berth_context *context = berth_model_context(model);
    mpi_group *self = malloc(sizeof *self);
    if (self == NULL) {
        return berth_context_fail(context, BERTH_ERROR_MEMORY, "out of host memory");
    }
    *self = (mpi_group){MPI_COMM_NULL};
    berth_status status = join(self, context, communicator);
    if (status != BERTH_OK) {
        release(self);
        return status;
    }
    berth_ranks ranks = {sizeof ranks, self->rank, self->count, self, start, finish, release};
    return berth_model_set_ranks(model, &ranks);
}
