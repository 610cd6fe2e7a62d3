/* bench-ranks: a built-in model's step on rank 0 alone and on all ranks, at one global batch. The
 * two take turns, so that a change in the machine's speed strikes both. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "bench/random_data.h"
#include "berth/mpi.h"

enum { PAIRS = 5, STEPS = 6 };

typedef struct {
    int rank;
    int count;
    const workload *workload;
    berth_context *context;
    berth_model *models[2]; /* One that trains alone, and one that trains with the others. */
    random_data data[2];
} benchmark;

/* MPI's own barrier spins, which would slow the rank that is being timed. */
static void rest_until_all_are_here(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int ended = 0; MPI_Test(&request, &ended, MPI_STATUS_IGNORE) == MPI_SUCCESS && !ended;) {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
}

static outcome time_step(const benchmark *self, size_t side, double *seconds) {
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = self->workload->batch_size;
    options.epochs = options.max_steps = STEPS;
    berth_model *model = self->models[side];
    STEP(check(self->context, berth_model_fit(model, self->data[side].dataset, &options)));
    *seconds = berth_model_history(model)->step_seconds;
    return EXIT_DONE;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static outcome compare(const benchmark *self) {
    double ratios[PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        double alone = 0;
        double together = 0;
        STEP(self->rank == 0 ? time_step(self, 0, &alone) : EXIT_DONE);
        rest_until_all_are_here();
        STEP(time_step(self, 1, &together));
        ratios[pair] = alone / together;
        if (self->rank == 0) {
            printf("1 rank %9.2f ms   %d ranks %9.2f ms   %.2fx\n", alone * 1e3, self->count,
                   together * 1e3, ratios[pair]);
        }
    }
    qsort(ratios, PAIRS, sizeof *ratios, by_value);
    if (self->rank == 0) {
        printf("%s, one CPU thread a rank: %.2fx, the median of %d pairs\n", self->workload->name,
               ratios[PAIRS / 2], PAIRS);
    }
    return EXIT_DONE;
}

static outcome run(benchmark *self, const char *name) {
    STEP(require_workload(name, &self->workload));
    STEP(open_context((context_request){.threads = 1}, &self->context));
    for (size_t side = 0; side < COUNT_OF(self->models); side++) {
        self->models[side] = create_workload(self->context, self->workload);
        STEP(check(self->context, berth_model_status(self->models[side])));
        berth_model_set_device(self->models[side], "cpu");
        STEP(make_random_data(&self->data[side], self->context, self->workload, self->models[side],
                              self->workload->batch_size));
    }
    STEP(check(self->context, berth_model_set_communicator(self->models[1], MPI_COMM_WORLD)));
    return compare(self);
}

int main(int argc, char **argv) {
    benchmark self = {0};
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &self.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.count);
    outcome result = argc == 2 ? run(&self, argv[1])
                               : BAD_INPUT("usage: mpirun -n RANKS bench-ranks BUILT_IN_MODEL");
    if (result != EXIT_DONE) {
        MPI_Abort(MPI_COMM_WORLD, result);
    }
    for (size_t side = 0; side < COUNT_OF(self.models); side++) {
        berth_model_destroy(self.models[side]);
        free_random_data(&self.data[side]);
    }
    berth_context_destroy(self.context);
    MPI_Finalize();
    return exit_status(result);
}
