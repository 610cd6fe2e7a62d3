/* Links only if libberth-mpi and MPI both come with the target. */
#include <berth/mpi.h>

int main(void) {
    return berth_model_set_communicator(NULL, MPI_COMM_WORLD) == BERTH_OK;
}
