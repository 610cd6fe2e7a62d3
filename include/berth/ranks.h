/** @file
 * Training one model in several processes, or ranks, that share each batch.
 *
 * Berth has no network code. An application gives it the few collective operations below, or uses
 * those that berth/mpi.h makes of an MPI communicator.
 */
#ifndef BERTH_RANKS_H
#define BERTH_RANKS_H

#include "berth/model.h"

BERTH_BEGIN_DECLARATIONS

/** An operation of all the ranks on a buffer that is as large on each. Later versions ask for a
 * further kind only of an application whose berth_ranks is as large as theirs. */
typedef enum berth_collective {
    BERTH_COLLECTIVE_SUM_TO_ALL = 1,   /**< Of floats. Every rank must get the same bits. */
    BERTH_COLLECTIVE_SUM_TO_FIRST = 2, /**< The same, but only rank 0 needs the result. */
    BERTH_COLLECTIVE_COPY_FROM_FIRST = 3,
    BERTH_COLLECTIVE_GATHER_TO_ALL =
        4 /**< The buffer has an equal part for each rank, which fills its own. */
} berth_collective;

/** A group of processes, as one of them sees it. The functions are called on the thread that calls
 * Berth. If one fails, it gives the cause to berth_context_fail(). */
typedef struct berth_ranks {
    size_t size;   /**< Set by berth_ranks_defaults(). */
    int64_t rank;  /**< This process's number, from 0. */
    int64_t count; /**< The processes. */
    void *user;    /**< Passed to each function. */
    /** Begins an operation in place, and sets `request` to anything by which `finish` will know it.
     * Every rank begins the same operations in the same order, and several may be under way. */
    berth_status (*start)(void *user, berth_context *context, berth_collective kind, void *data,
                          size_t bytes, void **request);
    /** Sets `done` if the operation has ended, which with `wait` it must have. */
    berth_status (*finish)(void *user, berth_context *context, void *request, bool wait,
                           bool *done);
    void (*release)(void *user); /**< Called once the model has no more use for it. May be NULL. */
} berth_ranks;

/** berth_ranks_defaults() for other languages. `size` is that of the caller's struct. */
BERTH_API void berth_ranks_init(berth_ranks *ranks, size_t size);

/** A group of one, with no functions. */
static inline berth_ranks berth_ranks_defaults(void) {
    berth_ranks ranks;
    berth_ranks_init(&ranks, sizeof ranks);
    return ranks;
}

/** Makes berth_model_fit() a joint call of all the ranks, or given NULL an ordinary one again. The
 * struct is copied, and `release` is called even if this fails.
 *
 * Each rank passes the same model, seed, options and whole data set, or the fit is refused on all.
 * The batch size is that of all ranks together. All get the same weights and scores, and a fit that
 * is stopped or cancelled on one ends on all. Only rank 0 has the optimizer's state, so save there.
 *
 * A failure in setting the fit up, or in a hook of a berth_callback, is returned on every rank.
 * After one within a step, such as a lost device or a batch callback's, the other ranks are still
 * waiting, and the application must end the job, as MPI_Abort() does. */
BERTH_API berth_status berth_model_set_ranks(berth_model *model, const berth_ranks *ranks);

BERTH_END_DECLARATIONS

#endif
