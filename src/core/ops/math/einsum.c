/* An einsum as products of two factors at a time, each arranged so that the least is copied. */
#include <math.h>
#include <string.h>

#include "core/graph/descriptor.h"
#include "core/ops/math/equation.h"

/* A bit for each letter, and for each digit of an ellipsis. */
typedef uint64_t letter_set;

/* A tensor with no axis of size 1, and no letter twice. */
typedef struct {
    berth_tensor *tensor;
    subscripts axes;
} factor;

typedef struct {
    berth_graph *graph;
    einsum_terms terms;
    factor factors[MAX_EINSUM_OPERANDS];
    size_t count;
} einsum;

static letter_set bit_of(char letter) {
    return (letter_set)1 << (letter >= 'a'   ? letter - 'a' + 36
                             : letter >= 'A' ? letter - 'A' + 10
                                             : letter - '0');
}

static letter_set set_of(subscripts axes) {
    letter_set set = 0;
    for (const char *letter = axes.text; *letter != '\0'; letter++) {
        set |= bit_of(*letter);
    }
    return set;
}

/* `head`, and then those of `wanted` that it lacks, as they come in `order`. They must all fit. */
static subscripts extend(subscripts head, subscripts order, letter_set wanted) {
    for (const char *letter = order.text; *letter != '\0'; letter++) {
        if ((bit_of(*letter) & wanted & ~set_of(head)) != 0) {
            head.text[strlen(head.text)] = *letter;
        }
    }
    return head;
}

static subscripts only(subscripts order, letter_set wanted) {
    return extend((subscripts){""}, order, wanted);
}

static subscripts join(subscripts first, subscripts second, subscripts third) {
    return extend(extend(first, second, UINT64_MAX), third, UINT64_MAX);
}

static bool are_same(subscripts a, subscripts b) {
    return strcmp(a.text, b.text) == 0;
}

/* Axes that are not among `present` have a size of 1. */
static berth_shape shape_with(const einsum *self, subscripts axes, letter_set present) {
    berth_shape shape = {0};
    for (const char *letter = axes.text; *letter != '\0'; letter++) {
        shape.dims[shape.rank++] =
            (bit_of(*letter) & present) != 0 ? self->terms.sizes[(unsigned char)*letter] : 1;
    }
    return shape;
}

static berth_shape shape_of(const einsum *self, subscripts axes) {
    return shape_with(self, axes, UINT64_MAX);
}

/* It is a double because the result of a pair may be far too large to make. */
static double count_of(const einsum *self, subscripts axes) {
    double count = 1;
    for (const char *letter = axes.text; *letter != '\0'; letter++) {
        count *= (double)self->terms.sizes[(unsigned char)*letter];
    }
    return count;
}

/* The elements of `x` in another order of its letters. A letter that it repeats is a diagonal. */
static berth_tensor *arrange(const einsum *self, factor x, subscripts order) {
    if (are_same(x.axes, order) || !bt_graph_usable(self->graph)) {
        return x.tensor;
    }
    const berth_shape from = shape_of(self, x.axes);
    copy_layout layout = {.box = shape_of(self, order)};
    for (int64_t axis = 0; axis < from.rank; axis++) {
        int64_t place = strchr(order.text, x.axes.text[axis]) - order.text;
        layout.from.strides[place] += bt_shape_product(&from, axis + 1, from.rank);
        layout.to.strides[place] = bt_shape_product(&layout.box, place + 1, layout.box.rank);
    }
    const op_attributes attributes = {.copy = {"permute", layout.box, layout}};
    return ADD_OP(self->graph, OP_COPY, &attributes, x.tensor);
}

static factor read_factor(const einsum *self, berth_tensor *operand, subscripts given) {
    factor whole = {operand};
    for (int64_t axis = 0; axis < operand->type.shape.rank; axis++) {
        if (operand->type.shape.dims[axis] > 1) {
            whole.axes.text[strlen(whole.axes.text)] = given.text[axis];
        }
    }
    whole.tensor = berth_op_reshape(self->graph, operand, shape_of(self, whole.axes));
    subscripts distinct = only(whole.axes, UINT64_MAX);
    return (factor){arrange(self, whole, distinct), distinct};
}

static factor sum_others(const einsum *self, factor x, letter_set kept) {
    int axes[BERTH_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; x.axes.text[axis] != '\0'; axis++) {
        if ((bit_of(x.axes.text[axis]) & kept) == 0) {
            axes[count++] = axis;
        }
    }
    return count == 0 ? x
                      : (factor){berth_op_reduce(self->graph, x.tensor, BERTH_REDUCE_SUM, axes,
                                                 count, false),
                                 only(x.axes, kept)};
}

/* The letters of the result, and of every factor but two. */
static letter_set needed_beyond(const einsum *self, size_t first, size_t second) {
    letter_set needed = set_of(self->terms.result);
    for (size_t i = 0; i < self->count; i++) {
        needed |= i == first || i == second ? 0 : set_of(self->factors[i].axes);
    }
    return needed;
}

/* Multiplies element by element, and then sums. `a` is the larger. */
static factor multiply_broadcast(const einsum *self, factor a, factor b, letter_set kept) {
    letter_set all = set_of(a.axes) | set_of(b.axes);
    subscripts order =
        all == set_of(a.axes) ? a.axes : join(only(self->terms.result, all), a.axes, b.axes);
    berth_tensor *spread[2];
    for (int i = 0; i < 2; i++) {
        const factor x = i == 0 ? a : b;
        spread[i] = berth_op_reshape(self->graph, arrange(self, x, only(order, set_of(x.axes))),
                                     shape_with(self, order, set_of(x.axes)));
    }
    return sum_others(self, (factor){berth_op_multiply(self->graph, spread[0], spread[1]), order},
                      kept);
}

/* A stack of matrix products, each of rows x inner by inner x columns. */
typedef struct {
    factor left;
    factor right;
    subscripts stack;
    subscripts rows;
    subscripts inner;
    subscripts columns;
} product_form;

/* Either factor may be the left one. The stack may follow the order of either or of the result, the
 * inner axes that of either, and the rows and the columns each their factor's or the result's. */
enum { FORM_COUNT = 2 * 3 * 2 * 2 * 2 };

static product_form form_number(const einsum *self, factor a, factor b, letter_set kept,
                                int number) {
    const factor left = number % 2 == 0 ? a : b;
    const factor right = number % 2 == 0 ? b : a;
    const subscripts orders[] = {left.axes, right.axes, self->terms.result};
    letter_set shared = set_of(a.axes) & set_of(b.axes);
    letter_set rows = set_of(left.axes) & ~shared;
    letter_set columns = set_of(right.axes) & ~shared;
    return (product_form){
        left,
        right,
        .stack = extend(only(orders[number / 16], shared & kept), a.axes, shared & kept),
        .rows = extend(only(orders[(number & 2) != 0 ? 2 : 0], rows), left.axes, rows),
        .inner = only(orders[(number & 4) != 0], shared & ~kept),
        .columns = extend(only(orders[(number & 8) != 0 ? 2 : 1], columns), right.axes, columns)};
}

static bool is_stack_of(subscripts axes, subscripts stack, subscripts rows, subscripts columns) {
    return are_same(axes, join(stack, rows, columns));
}

static double copied_elements(const einsum *self, const product_form *form) {
    double copied = 0;
    for (int i = 0; i < 2; i++) {
        subscripts axes = i == 0 ? form->left.axes : form->right.axes;
        subscripts outer = i == 0 ? form->rows : form->columns;
        bool fits = is_stack_of(axes, form->stack, outer, form->inner) ||
                    is_stack_of(axes, form->stack, form->inner, outer);
        copied += fits ? 0 : count_of(self, axes);
    }
    subscripts made = join(form->stack, form->rows, form->columns);
    bool is_last = self->count == 2;
    return copied + (is_last && !are_same(made, only(self->terms.result, set_of(made)))
                         ? count_of(self, made)
                         : 0);
}

/* A factor as a stack of rows x columns, or of their transposes if it lies so already. */
static berth_tensor *as_matrices(const einsum *self, factor x, subscripts stack, subscripts rows,
                                 subscripts columns, bool *is_transposed) {
    *is_transposed =
        !is_stack_of(x.axes, stack, rows, columns) && is_stack_of(x.axes, stack, columns, rows);
    const subscripts first = *is_transposed ? columns : rows;
    const subscripts second = *is_transposed ? rows : columns;
    return berth_op_reshape(self->graph, arrange(self, x, join(stack, first, second)),
                            BERTH_SHAPE((int64_t)count_of(self, stack),
                                        (int64_t)count_of(self, first),
                                        (int64_t)count_of(self, second)));
}

static factor multiply_matrices(const einsum *self, factor a, factor b, letter_set kept) {
    product_form best = form_number(self, a, b, kept, 0);
    for (int number = 1; number < FORM_COUNT; number++) {
        product_form next = form_number(self, a, b, kept, number);
        best = copied_elements(self, &next) < copied_elements(self, &best) ? next : best;
    }
    bool turns_a = false;
    bool turns_b = false;
    berth_tensor *left = as_matrices(self, best.left, best.stack, best.rows, best.inner, &turns_a);
    berth_tensor *right =
        as_matrices(self, best.right, best.stack, best.inner, best.columns, &turns_b);
    berth_tensor *product = berth_op_batched_matmul(
        self->graph, left, right,
        (berth_transpose)((turns_a ? BERTH_TRANSPOSE_A : 0) | (turns_b ? BERTH_TRANSPOSE_B : 0)));
    subscripts made = join(best.stack, best.rows, best.columns);
    return (factor){berth_op_reshape(self->graph, product, shape_of(self, made)), made};
}

/* Matrix products are only of floats, and gain nothing for a stack of dot products. */
static factor multiply(const einsum *self, factor a, factor b, letter_set kept) {
    letter_set all = set_of(a.axes) | set_of(b.axes);
    bool is_matrix_product = (all & ~kept) != 0 && set_of(a.axes) != set_of(b.axes) &&
                             berth_tensor_dtype(a.tensor) == BERTH_FLOAT32;
    if (__builtin_popcountll(is_matrix_product ? all & kept : all) > BERTH_MAX_RANK) {
        bt_graph_refuse(self->graph,
                        "a product within an einsum has more than %d axes; merge some by reshaping",
                        BERTH_MAX_RANK);
        return a;
    }
    if (is_matrix_product) {
        return multiply_matrices(self, a, b, kept);
    }
    return count_of(self, a.axes) >= count_of(self, b.axes) ? multiply_broadcast(self, a, b, kept)
                                                            : multiply_broadcast(self, b, a, kept);
}

/* Replaces the two factors whose product is the smallest by that product. */
static void multiply_best_pair(einsum *self) {
    size_t best[] = {0, 1};
    double least = INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        for (size_t j = i + 1; j < self->count; j++) {
            letter_set kept = needed_beyond(self, i, j);
            subscripts own = self->factors[i].axes;
            double size = count_of(self, only(own, kept)) *
                          count_of(self, only(self->factors[j].axes, kept & ~set_of(own)));
            if (size < least) {
                least = size;
                best[0] = i;
                best[1] = j;
            }
        }
    }
    self->factors[best[0]] = multiply(self, self->factors[best[0]], self->factors[best[1]],
                                      needed_beyond(self, best[0], best[1]));
    self->factors[best[1]] = self->factors[--self->count];
}

static bool accepts_equation(einsum *self, const char *text, berth_tensor *const *operands) {
    berth_shape shapes[MAX_EINSUM_OPERANDS];
    for (size_t i = 0; i < self->count; i++) {
        if (!bt_graph_accepts(self->graph, operands[i])) {
            return false;
        }
        shapes[i] = operands[i]->type.shape;
    }
    bt_error cause;
    if (bt_equation_read(text, shapes, self->count, &self->terms, &cause) != BERTH_OK) {
        bt_graph_fail(self->graph, &cause);
    }
    return bt_graph_usable(self->graph);
}

berth_tensor *berth_op_einsum(berth_graph *graph, const char *equation,
                              berth_tensor *const *operands, size_t count) {
    HOLD(CONTEXT_OF(graph));
    if (equation == NULL || operands == NULL || count < 1 || count > MAX_EINSUM_OPERANDS) {
        bt_graph_refuse(graph, "an einsum needs an equation, and 1 to %d operands",
                        MAX_EINSUM_OPERANDS);
        return NULL;
    }
    einsum self = {graph, .count = count};
    if (!accepts_equation(&self, equation, operands)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        self.factors[i] = read_factor(&self, operands[i], self.terms.operands[i]);
    }
    for (size_t i = 0; i < count; i++) {
        self.factors[i] = sum_others(&self, self.factors[i], needed_beyond(&self, i, i));
    }
    while (self.count > 1 && bt_graph_usable(graph)) {
        multiply_best_pair(&self);
    }
    const factor last = self.factors[0];
    return berth_op_reshape(graph, arrange(&self, last, only(self.terms.result, set_of(last.axes))),
                            shape_of(&self, self.terms.result));
}
