/* How a task evaluates its formula: alone, as its epilogue, or as the prologue of a reduction. */
#include "formula.glsl"

#define HAS_FORMULA(site) (IN_SET(SITES, site) && (!TABLED || t.formula_site == (site)))

/* Whether an operand is in one of the task's sets. Those in no task's compile away. */
#define USES(any, own, operand) (IN_SET(any, operand) && (!TABLED || IN_SET(own, operand)))
#define FOR_EACH_OPERAND(k, any) \
    UNROLL \
    for (uint k = 0u; k < ((any) != 0u ? TO_UINT(OPERAND_COUNT) : 0u); k++)

/* What is the same for all of a task's elements. */
STRUCT(formula_setup) {
    formula_words words;
    uint loads;
    uint stores;
    uint places[FORMULA_OPERANDS];
    uint runs[FORMULA_OPERANDS];
    broadcast_run first_runs[FORMULA_OPERANDS];
};

INLINED_FUNCTION formula_setup set_up_formula(task_record t, uint site WITH_BUFFERS) {
    formula_setup f;
    if (HAS_FORMULA(site)) {
        f.words = read_constants(t.formula AND_BUFFERS);
        f.loads = TABLE[t.formula + BLOCK_LOADS];
        f.stores = TABLE[t.formula + BLOCK_STORES];
        UNROLL
        for (uint k = 0u; k < OPERAND_COUNT; k++) {
            f.places[k] = TABLE[t.formula + BLOCK_PLACES + k];
        }
        FOR_EACH_OPERAND (k, ANY_BROADCASTS) {
            f.runs[k] = TABLE[t.formula + BLOCK_RUNS + k];
            f.first_runs[k] = read_run(t.formula + f.runs[k] + 1u AND_BUFFERS);
        }
        FOR_EACH_OPERAND (k, ANY_SCALARS) {
            if (USES(ANY_SCALARS, TABLE[t.formula + BLOCK_SCALARS], k)) {
                f.words.word[k] =
                    load_word(BINDING_AT(f.places[k], k), f.places[k] & OFFSET_MASK AND_BUFFERS);
            }
        }
    }
    return f;
}

INLINED_FUNCTION formula_words load_operands(task_record t, formula_setup f, uint i,
                                             uint value WITH_BUFFERS) {
    formula_words words = f.words;
    words.word[WORD_VALUE] = value;
    FOR_EACH_OPERAND (k, ANY_LOADS) {
        if (USES(ANY_LOADS, f.loads, k)) {
            uint index =
                IN_SET(ANY_BROADCASTS, k) && (!TABLED || f.runs[k] != 0u)
                    ? broadcast_index(k, t.formula + f.runs[k], f.first_runs[k], i AND_BUFFERS)
                    : i;
            words.word[k] =
                load_word(BINDING_AT(f.places[k], k), OFFSET_AT(f.places[k]) + index AND_BUFFERS);
        }
    }
    return words;
}

INLINED_FUNCTION uint store_operands(formula_setup f, uint i, formula_words words WITH_BUFFERS) {
    FOR_EACH_OPERAND (k, ANY_STORES) {
        if (USES(ANY_STORES, f.stores, k)) {
            store_word(BINDING_AT(f.places[k], k), OFFSET_AT(f.places[k]) + i,
                       words.word[k] AND_BUFFERS);
        }
    }
    return words.word[WORD_VALUE];
}

/* Does all for element i, and gives the word that goes to a reduction. Every load comes before any
 * store, so they see the old values and wait for memory together. */
#define APPLY_FORMULA(site, f, i, value) \
    store_operands(f, i, EVALUATE(site, load_operands(t, f, i, (value)AND_BUFFERS)) AND_BUFFERS)

/* Stores a word of the task's result, or gives it to the epilogue if there is one. */
#define WRITE_RESULT(site, f, i, value) \
    if (HAS_FORMULA(site)) { \
        APPLY_FORMULA(site, f, i, value); \
    } else { \
        STORE_WORD(RESULT, i, value); \
    }

FUNCTION void run_formula(task_record t, box b WITH_BUFFERS) {
    formula_setup f = set_up_formula(t, SITE_ALONE AND_BUFFERS);
    FOR_EACH_ROW (row) {
        FOR_EACH_COLUMN (column) {
            APPLY_FORMULA(SITE_ALONE, f, INDEX(row, column), 0u);
        }
    }
}
