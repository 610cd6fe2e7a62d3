/* Seeded random graphs that update their variables at any point. Fusion and rewriting move nodes,
 * and every read must still see the value that it would in the graph's own order. */
#include "core/graph/graph.h"
#include "support/support.h"

enum { SEEDS = 300, GPU_SEEDS = 6, SIDE = 5, AREA = SIDE * SIDE, VARIABLES = 5, STEPS = 40 };
enum { OUTPUTS = 3, WATCHED = OUTPUTS + VARIABLES };

typedef struct {
    berth_graph *graph;
    uint64_t random;
    berth_tensor *made[VARIABLES + STEPS]; /* The variables come first. */
    size_t count;
    berth_tensor *counter;
} builder;

static size_t pick(builder *self, size_t count) {
    return random_bits(&self->random) % count;
}

/* A variable, or a recent tensor, or any. */
static berth_tensor *operand(builder *self) {
    size_t kind = pick(self, 4);
    return self->made[kind == 0 ? pick(self, VARIABLES)
                                : self->count - 1 - pick(self, kind == 1 ? self->count : 2)];
}

static berth_tensor *widened(const builder *self, berth_tensor *x) {
    return berth_op_broadcast_to(self->graph, x, BERTH_SHAPE(SIDE, SIDE));
}

static berth_tensor *add_step(builder *self) {
    berth_graph *graph = self->graph;
    berth_tensor *a = operand(self);
    berth_tensor *b = operand(self);
    berth_tensor *target = self->made[pick(self, VARIABLES)];
    switch (pick(self, 12)) {
    case 0:
        a = berth_op_affine(graph, widened(self, a), 0.2, 0);
        return berth_op_matmul(graph, a, widened(self, b), NULL, BERTH_TRANSPOSE_NONE);
    case 1:
        return berth_op_mean(graph, widened(self, a), (int)pick(self, 2), 1);
    case 2:
        return berth_op_reshape(
            graph, a, type_count(&a->type) == SIDE ? BERTH_SHAPE(SIDE, 1) : a->type.shape);
    case 3:
        return berth_op_permute(graph, widened(self, a), (const int[]){1, 0}, 2);
    case 4:
        return berth_op_dropout(graph, a, self->counter, 0.25, pick(self, 2));
    case 5:
        return berth_op_multiply(graph, a, berth_op_cos(graph, b));
    case 6:
        return berth_op_add(graph, a, b);
    case 7:
        return berth_op_affine(graph, a, pick(self, 2) ? 1 : 0.5, 0);
    case 8:
        return berth_op_sin(graph, a);
    default:
        a = type_count(&target->type) == AREA ? widened(self, a)
                                              : berth_op_mean(graph, widened(self, a), 0, 0);
        a = a->storage == target || pick(self, 2) ? berth_op_tanh(graph, a) : a;
        berth_op_blend(graph, target, a, 0.5 * (double)pick(self, 2), 0.5);
        return pick(self, 2) ? target : a;
    }
}

static void run(berth_context *context, uint64_t seed, const char *device_name, bool optimizes,
                float values[WATCHED][AREA]) {
    context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = !optimizes, .unfused = !optimizes};
    builder self = {make_graph(context), seed};
    berth_variable *counter = make_variable(context, "counter", BERTH_INT32, BERTH_SHAPE(2), NULL);
    self.counter = berth_graph_variable(self.graph, counter);
    berth_variable_destroy(counter);
    berth_tensor *watched[WATCHED];
    for (; self.count < VARIABLES; self.count++) {
        float first[AREA];
        for (int i = 0; i < AREA; i++) {
            first[i] = random_between(&self.random, -1, 1);
        }
        watched[self.count] = self.made[self.count] = constant(
            self.graph, self.count < 2 ? BERTH_SHAPE(SIDE) : BERTH_SHAPE(SIDE, SIDE), first);
    }
    for (int step = 0; step < STEPS; step++) {
        berth_tensor *result = add_step(&self);
        EXPECT_OK(context, berth_graph_status(self.graph));
        self.made[self.count++] = result;
    }
    for (int i = VARIABLES; i < WATCHED; i++) {
        watched[i] = operand(&self);
    }
    berth_op_advance(self.graph, self.counter, 1, 9);
    berth_program *program = make_program(self.graph, watched, WATCHED, device_name);
    EXPECT_OK(context, berth_program_run(program, 2));
    for (int i = 0; i < WATCHED; i++) {
        EXPECT_OK(context, berth_program_read(program, watched[i], values[i],
                                              (size_t)type_bytes(&watched[i]->type)));
    }
    berth_program_destroy(program);
    berth_graph_destroy(self.graph);
}

static void every_read_sees_the_updates_before_it_and_no_others(void **state) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        float expected[WATCHED][AREA] = {{0}};
        run(*state, seed, "reference", false, expected);
        for (const char *const *name = test_backends; *name != NULL; name++) {
            float found[WATCHED][AREA] = {{0}};
            if (strcmp(*name, "cpu") == 0 || seed <= GPU_SEEDS) {
                run(*state, seed, *name, true, found);
                double error = relative_error(found[0], expected[0], (size_t)WATCHED * AREA);
                EXPECT(error < 2e-5, "seed %d on %s is off by %g", (int)seed, *name, error);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(every_read_sees_the_updates_before_it_and_no_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
