/* An einsum gives what its definition does, copies little, and explains a wrong equation. */
#include "core/graph/graph.h"
#include "support/support.h"

enum { MOST_OPERANDS = 4 };

/* `spelled` is the same equation with a letter for every axis. An upper-case letter in it is an
 * axis of size 1, which is broadcast against the lower-case one. */
typedef struct {
    const char *equation;
    const char *spelled;
    int copies;
} example;

static const example examples[] = {
    {"ab,bc->ac", .copies = 0},
    {"ba,cb->ca", .copies = 0},
    {"abc,cde->abde", .copies = 0},
    {"abcd,cde->abe", .copies = 0},
    {"abc,adc->adb", .copies = 0},
    {"abc,cbd->ad", .copies = 1},
    {"aecd,abcd->acbe", .copies = 2},
    {"acbe,aecd->abcd", .copies = 2},
    {"abc,abc->ac", .copies = 0},
    {"a,b->ba", .copies = 0},
    {"abc,db->ad", .copies = 0},
    {"ab,cd,bc,d->a", .copies = 0},
    {"abc->ca", .copies = 1},
    {"aba,b->a", .copies = 1},
    {"aa", "aa->", 1},
    {"cb, ba", "cb,ba->ac", 0},
    {",ab", ",ab->ab", 0},
    {"...c,cd->...d", "abc,cd->abd", 0},
    {"...cd,...de", "aBcd,bde->abce", 2},
    {"a...,ab->b...", "acd,ab->bcd", 0},
    {"ab,bc->ac", "aB,bc->ac", 0},
};

static const int64_t sizes[] = {2, 3, 4, 5, 3};

typedef struct {
    const char *letters;
    berth_shape shape;
    float *values;
} array;

static array make_array(const char *letters) {
    array made = {letters};
    for (size_t i = 0; i < strcspn(letters, ",-"); i++) {
        made.shape.dims[made.shape.rank++] = letters[i] < 'a' ? 1 : sizes[letters[i] - 'a'];
    }
    made.values = test_memory((size_t)berth_shape_count(made.shape), sizeof(float));
    return made;
}

static float *element(const array *self, const int64_t *places) {
    int64_t index = 0;
    for (int64_t axis = 0; axis < self->shape.rank; axis++) {
        char letter = self->letters[axis];
        index = index * self->shape.dims[axis] + (letter < 'a' ? 0 : places[letter - 'a']);
    }
    return self->values + index;
}

static void add_terms(const char *spelled, const array *operands, size_t count, array *result) {
    int64_t places[COUNT_OF(sizes)] = {0};
    for (size_t letter = 0; letter < COUNT_OF(sizes);) {
        float term = 1;
        for (size_t i = 0; i < count; i++) {
            term *= *element(&operands[i], places);
        }
        *element(result, places) += term;
        for (letter = 0; letter < COUNT_OF(sizes); places[letter++] = 0) {
            if (strchr(spelled, (int)('a' + letter)) != NULL && ++places[letter] < sizes[letter]) {
                break;
            }
        }
    }
}

static int count_copies(const berth_graph *graph) {
    int count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        count += graph->nodes.items[i]->op.kind == OP_COPY;
    }
    return count;
}

/* The numbers are small and whole, so both types give exact results. */
static void check_example(berth_context *context, const example *given, berth_dtype dtype) {
    const char *spelled = given->spelled != NULL ? given->spelled : given->equation;
    berth_graph *graph = make_graph(context);
    array operands[MOST_OPERANDS];
    berth_tensor *tensors[MOST_OPERANDS];
    size_t count = 0;
    uint64_t random = 1;
    for (const char *next = spelled; *next != '>'; next += operands[count++].shape.rank + 1) {
        operands[count] = make_array(next);
        for (int64_t i = 0; i < berth_shape_count(operands[count].shape); i++) {
            operands[count].values[i] = (float)(random_bits(&random) % 9) - 3;
        }
        tensors[count] = berth_op_cast(
            graph, constant(graph, operands[count].shape, operands[count].values), dtype, 1);
    }
    array expected = make_array(strchr(spelled, '>') + 1);
    array found = make_array(expected.letters);
    add_terms(spelled, operands, count, &expected);
    berth_tensor *result = berth_op_einsum(graph, given->equation, tensors, count);
    EXPECT_OK(context, berth_graph_status(graph));
    EXPECT(dtype != BERTH_FLOAT32 || count_copies(graph) == given->copies, "%s makes %d copies",
           given->equation, count_copies(graph));
    compute(graph, berth_op_cast(graph, result, BERTH_FLOAT32, 1), "cpu", found.values);
    EXPECT(bt_shape_equal(&result->type.shape, &expected.shape) &&
               relative_error(found.values, expected.values,
                              (size_t)berth_shape_count(found.shape)) == 0,
           "%s is wrong in %s", given->equation, berth_dtype_name(dtype));
    while (count > 0) {
        free(operands[--count].values);
    }
    free(expected.values);
    free(found.values);
    berth_graph_destroy(graph);
}

static void results_follow_the_definition(void **state) {
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        check_example(*state, &examples[i], BERTH_FLOAT32);
        check_example(*state, &examples[i], BERTH_INT32);
    }
}

static void wrong_equations_are_explained(void **state) {
    static const char *const mistakes[][2] = {
        {"ab", "as many terms as operands"},
        {"ab,bc,cd", "as many terms as operands"},
        {"abc,bc", "names 3 axes of operand 0, which is 2x3"},
        {"a,bc", "names 1 axes"},
        {"ab,ac", "gives a the sizes 2 and 3"},
        {"aa,bc", "gives a the sizes 2 and 3"},
        {"...,...", "an axis of its ellipsis"},
        {"...a...,bc", "two ellipses"},
        {"...b,bc->c", "\"...\" in its result"},
        {"ab,bc->ad", "d in its result but in no operand"},
        {"ab,bc->aa", "a in its result twice"},
        {"a1,bc", "cannot be read from \"1,bc\""},
        {"ab,bc-ac", "cannot be read from \"-ac\""},
        {"ab,bc->abcdefghi", "more than 8 axes"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        berth_graph *graph = make_graph(*state);
        berth_tensor *const operands[] = {berth_op_fill(graph, BERTH_SHAPE(2, 3), 1),
                                          berth_op_fill(graph, BERTH_SHAPE(3, 4), 1)};
        assert_null(berth_op_einsum(graph, mistakes[i][0], operands, 2));
        EXPECT_FAILURE(*state, berth_graph_status(graph), BERTH_ERROR_ARGUMENT, mistakes[i][1]);
        berth_graph_destroy(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CONTEXT_TEST(results_follow_the_definition),
                                       CONTEXT_TEST(wrong_equations_are_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
