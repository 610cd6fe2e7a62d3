/** @file
 * Training across machines through MPI. This is libberth-mpi, which alone links MPI.
 */
#ifndef BERTH_MPI_H
#define BERTH_MPI_H

#include <mpi.h>

#include "berth/ranks.h"

BERTH_BEGIN_DECLARATIONS

/** Makes the model's fits joint ones of a communicator's ranks, as berth_model_set_ranks()
 * describes. All of them must call this, after MPI_Init(). The model keeps a duplicate of the
 * communicator, so its messages never meet the application's.
 *
 * Berth calls MPI only on the thread that calls Berth. Ask for MPI_THREAD_FUNNELED if that is
 * always the one that initialized MPI, and otherwise for MPI_THREAD_SERIALIZED. A call on a thread
 * that MPI does not allow fails. */
BERTH_API berth_status berth_model_set_communicator(berth_model *model, MPI_Comm communicator);

BERTH_END_DECLARATIONS

#endif
