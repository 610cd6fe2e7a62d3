/* Fits a line with the graph API: builds a loss, differentiates it, compiles it and runs it. */
#include <stdio.h>

#include "berth/berth.h"

int main(void) {
    berth_context *context = NULL;
    if (berth_context_create(NULL, &context) != BERTH_OK) {
        return 1;
    }
    const berth_array zero = {NULL, BERTH_FLOAT32, BERTH_SCALAR};
    berth_variable *slope = NULL;
    berth_variable *offset = NULL;
    berth_optimizer *optimizer = NULL;
    berth_graph *graph = NULL;
    berth_variable_create(context, "slope", &zero, &slope);
    berth_variable_create(context, "offset", &zero, &offset);
    berth_optimizer_create(context, berth_sgd(0.1), &optimizer);
    berth_graph_create(context, "line", &graph);

    /* The graph keeps its first mistake, and compiling reports it. */
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(4));
    berth_tensor *y = berth_graph_input(graph, "y", BERTH_FLOAT32, BERTH_SHAPE(4));
    berth_tensor *weights[] = {berth_graph_variable(graph, slope),
                               berth_graph_variable(graph, offset)};
    berth_tensor *line = berth_op_add(graph, berth_op_multiply(graph, x, weights[0]), weights[1]);
    berth_tensor *errors = berth_op_square(graph, berth_op_subtract(graph, line, y));
    berth_tensor *loss = berth_op_mean(graph, errors, 0, -1);
    berth_tensor *gradients[2];
    berth_graph_gradients(graph, loss, weights, 2, gradients);
    berth_optimizer_apply(optimizer, graph, weights, gradients, 2);

    const float xs[] = {0, 1, 2, 3};
    const float ys[] = {-1, 2, 5, 8};
    float found[3];
    berth_program *program = NULL;
    bool done = berth_program_create(graph, &loss, 1, NULL, &program) == BERTH_OK &&
                berth_program_write(program, x, xs, sizeof xs) == BERTH_OK &&
                berth_program_write(program, y, ys, sizeof ys) == BERTH_OK &&
                berth_program_run(program, 300) == BERTH_OK &&
                berth_variable_read(slope, &found[0], sizeof(float)) == BERTH_OK &&
                berth_variable_read(offset, &found[1], sizeof(float)) == BERTH_OK &&
                berth_program_read(program, loss, &found[2], sizeof(float)) == BERTH_OK;
    if (done) {
        printf("slope %.2f, offset %.2f, loss %g\n", found[0], found[1], found[2]);
    } else {
        fprintf(stderr, "%s\n", berth_error_message(context));
    }

    berth_program_destroy(program);
    berth_graph_destroy(graph);
    berth_optimizer_destroy(optimizer);
    berth_variable_destroy(offset);
    berth_variable_destroy(slope);
    berth_context_destroy(context);
    return done ? 0 : 1;
}
