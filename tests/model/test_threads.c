/* Contexts that run at once, and contexts inside the application's own OpenMP regions. */
#include <pthread.h>

#include "cli/common/workloads.h"
#include "support/samples.h"
#include "support/support.h"

enum { WORKERS = 4, ROWS = 24 };

typedef struct {
    const samples *data;
    int64_t threads;
    const char *device_name; /* NULL for the CPU. */
    double loss; /* Stays 0 on a failure, because only the test's own thread may assert. */
} job;

static void *train(void *argument) {
    job *self = argument;
    berth_context_options options = berth_context_defaults();
    options.threads = self->threads;
    berth_context *context = NULL;
    berth_context_create(&options, &context);
    berth_model *model = create_workload(
        context, find_workload(self->device_name == NULL ? "cnn-small" : "mlp-small"));
    berth_model_set_device(model, self->device_name == NULL ? "cpu" : self->device_name);
    berth_model_set_input_scale(model, 0, 1.0 / 255);
    berth_dataset *data = NULL;
    berth_dataset_create(context, NULL, &self->data->x, &self->data->y, &data);
    berth_fit_options settings = berth_fit_defaults();
    settings.epochs = 3;
    berth_status status = berth_model_fit(model, data, &settings);
    self->loss = status == BERTH_OK ? berth_model_history(model)->epochs[2]->values[0] : 0;
    berth_dataset_destroy(data);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return NULL;
}

static void expect_as_alone(job alone) {
    job jobs[WORKERS];
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        jobs[i] = alone;
        assert_int_equal(pthread_create(&workers[i], NULL, train, &jobs[i]), 0);
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
    }
    train(&alone);
    for (int i = 0; i < WORKERS; i++) {
        assert_true(alone.loss > 0 && jobs[i].loss == alone.loss);
    }
}

static void contexts_on_separate_threads_train_as_one_alone_does(void **state) {
    samples data = make_images(*state, ROWS);
    expect_as_alone((job){&data, 2});
    for (const char *const *name = test_backends + 1; *name != NULL; name++) {
        expect_as_alone((job){&data, 2, *name});
    }
    free_samples(&data);
}

#ifdef _OPENMP
static void inside_a_parallel_region_a_context_has_one_thread_unless_it_asks(void **state) {
    samples data = make_images(*state, ROWS);
    job alone = {&data, 1};
    train(&alone);
    job jobs[] = {{&data, 0}, {&data, 0}};
#pragma omp parallel for num_threads(2)
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        train(&jobs[i]);
    }
    assert_true(alone.loss > 0 && jobs[0].loss == alone.loss && jobs[1].loss == alone.loss);
    free_samples(&data);
}

static void a_program_keeps_its_threads_inside_a_parallel_region(void **state) {
    berth_context *context = *state;
    context->settings.threads = 2;
    berth_graph *graph = make_graph(context);
    enum { IMAGES = 8, SIDE = 32, CELLS = IMAGES * SIDE * SIDE, CHANNELS = 5 };
    berth_tensor *y = berth_op_conv2d(
        graph, berth_op_fill(graph, BERTH_SHAPE(IMAGES, SIDE + 2, SIDE + 2, CHANNELS), 1),
        berth_op_fill(graph, BERTH_SHAPE(3, 3, CHANNELS, 1), 1), NULL, NULL);
    berth_program *program = make_program(graph, &y, 1, "cpu");
    berth_status status = BERTH_ERROR_DEVICE;
#pragma omp parallel num_threads(WORKERS)
#pragma omp single
    status = berth_program_run(program, 1);
    EXPECT_OK(context, status);
    float sums[CELLS];
    EXPECT_OK(context, berth_program_read(program, y, sums, sizeof sums));
    for (int i = 0; i < CELLS; i++) {
        assert_true(sums[i] == 3 * 3 * CHANNELS);
    }
    berth_program_destroy(program);
    berth_graph_destroy(graph);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(contexts_on_separate_threads_train_as_one_alone_does),
#ifdef _OPENMP
        CONTEXT_TEST(inside_a_parallel_region_a_context_has_one_thread_unless_it_asks),
        CONTEXT_TEST(a_program_keeps_its_threads_inside_a_parallel_region),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
