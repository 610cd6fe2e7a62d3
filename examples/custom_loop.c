/* A loss and a training loop of one's own, on the graph API: finds the line that 90% of some points
 * lie under. */
#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 64, STEPS = 2000 };

/* The pinball loss, whose least is at a quantile. */
static berth_tensor *pinball(berth_graph *graph, berth_tensor *errors, double quantile) {
    berth_tensor *losses = berth_op_leaky_relu(graph, errors, (quantile - 1) / quantile);
    return berth_op_mean(graph, losses, 0, -1);
}

/* Each point is 3x - 1, plus up to 1. */
static berth_status train(berth_program *program, berth_tensor *x, berth_tensor *y) {
    berth_status status = BERTH_OK;
    for (int step = 0; step < STEPS && status == BERTH_OK; step++) {
        float xs[BATCH];
        float ys[BATCH];
        for (int i = 0; i < BATCH; i++) {
            xs[i] = 2 * (float)rand() / (float)RAND_MAX - 1;
            ys[i] = 3 * xs[i] - 1 + (float)rand() / (float)RAND_MAX;
        }
        status = berth_program_write(program, x, xs, sizeof xs);
        status = status ? status : berth_program_write(program, y, ys, sizeof ys);
        status = status ? status : berth_program_run(program, 1);
    }
    return status;
}

int main(void) {
    const berth_array zero = {NULL, BERTH_FLOAT32, BERTH_SCALAR};
    berth_context *context = NULL;
    berth_variable *slope = NULL;
    berth_variable *offset = NULL;
    berth_optimizer *optimizer = NULL;
    berth_graph *graph = NULL;
    berth_context_create(NULL, &context);
    berth_variable_create(context, "slope", &zero, &slope);
    berth_variable_create(context, "offset", &zero, &offset);
    berth_config *rate = berth_cosine_decay(0.05, STEPS);
    berth_optimizer_create(context, berth_set_config(berth_adam(0), "learning_rate", rate),
                           &optimizer);
    berth_graph_create(context, "line", &graph);

    /* The graph keeps its first mistake, and compiling reports it. */
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(BATCH));
    berth_tensor *y = berth_graph_input(graph, "y", BERTH_FLOAT32, BERTH_SHAPE(BATCH));
    berth_tensor *weights[] = {berth_graph_variable(graph, slope),
                               berth_graph_variable(graph, offset)};
    berth_tensor *line = berth_op_add(graph, berth_op_multiply(graph, x, weights[0]), weights[1]);
    berth_tensor *loss = pinball(graph, berth_op_subtract(graph, y, line), 0.9);
    berth_tensor *gradients[2];
    berth_graph_gradients(graph, loss, weights, 2, gradients);
    berth_optimizer_apply(optimizer, graph, weights, gradients, 2);

    float found[2];
    berth_program *program = NULL;
    bool failed = berth_program_create(graph, &loss, 1, NULL, &program) || train(program, x, y) ||
                  berth_variable_read(slope, &found[0], sizeof(float)) ||
                  berth_variable_read(offset, &found[1], sizeof(float));
    if (failed) {
        fprintf(stderr, "%s\n", berth_error_message(context));
    } else {
        printf("slope %.1f, offset %.1f\n", found[0], found[1]);
    }

    berth_program_destroy(program);
    berth_graph_destroy(graph);
    berth_optimizer_destroy(optimizer);
    berth_variable_destroy(offset);
    berth_variable_destroy(slope);
    berth_context_destroy(context);
    return failed;
}
