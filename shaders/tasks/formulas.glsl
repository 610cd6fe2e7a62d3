/* How a task evaluates its formula: alone, as its epilogue, or as the prologue of a reduction. */
#include "formula.glsl"

#define HAS_FORMULA(site) (IN_SET(SITES, site) && (!TABLED || t.formula_site == (site)))

/* Whether an operand is in one of the task's sets. Those in no task's compile away. */
#define USES(any, own, operand) (IN_SET(any, operand) && (!TABLED || IN_SET(own, operand)))
#define FOR_EACH_OPERAND(k, any) \
    UNROLL \
    for (uint k = 0u; k < ((any) != 0u ? TO_UINT(OPERAND_COUNT) : 0u); k++)

STRUCT(formula_setup) {
    uint loads;
    uint stores;
    uint places[FORMULA_OPERANDS];
    uint runs[FORMULA_OPERANDS];
    broadcast_run first_runs[FORMULA_OPERANDS];
};

/* Declares `f` and `words`, and fills in all that is the same for the task's elements. */
#define SET_UP_FORMULA(site) \
    formula_setup f; \
    formula_words words; \
    if (HAS_FORMULA(site)) { \
        READ_CONSTANTS(words, t.formula) \
        f.loads = TABLE[t.formula + BLOCK_LOADS]; \
        f.stores = TABLE[t.formula + BLOCK_STORES]; \
        FOR_EACH_OPERAND (k, ANY_STORES | ANY_LOADS | ANY_SCALARS) { \
            f.places[k] = TABLE[t.formula + BLOCK_PLACES + k]; \
            if (IN_SET(ANY_BROADCASTS, k)) { \
                f.runs[k] = TABLE[t.formula + BLOCK_RUNS + k]; \
                f.first_runs[k] = read_run(t.formula + f.runs[k] + 1u AND_BUFFERS); \
            } \
        } \
        FOR_EACH_OPERAND (k, ANY_SCALARS) { \
            if (USES(ANY_SCALARS, TABLE[t.formula + BLOCK_SCALARS], k)) { \
                words.word[k] = \
                    load_word(BINDING_AT(f.places[k], k), f.places[k] & OFFSET_MASK AND_BUFFERS); \
            } \
        } \
    }

#define OPERAND_INDEX(k, i) \
    (IN_SET(ANY_BROADCASTS, k) && (!TABLED || f.runs[k] != 0u) \
         ? broadcast_index(k, t.formula + f.runs[k], f.first_runs[k], (i)AND_BUFFERS) \
         : (i))

/* Does all for element i, and declares `results`. Every load comes before any store, so they see
 * the old values and wait for memory together. */
#define APPLY_FORMULA(site, i, value) \
    words.word[WORD_VALUE] = value; \
    FOR_EACH_OPERAND (k, ANY_LOADS) { \
        if (USES(ANY_LOADS, f.loads, k)) { \
            words.word[k] = load_word(BINDING_AT(f.places[k], k), \
                                      OFFSET_AT(f.places[k]) + OPERAND_INDEX(k, i) AND_BUFFERS); \
        } \
    } \
    formula_words results = EVALUATE(site, words); \
    FOR_EACH_OPERAND (k, ANY_STORES) { \
        if (USES(ANY_STORES, f.stores, k)) { \
            store_word(BINDING_AT(f.places[k], k), OFFSET_AT(f.places[k]) + (i), \
                       results.word[k] AND_BUFFERS); \
        } \
    }

/* Stores a word of the task's result, or gives it to the epilogue if there is one. */
#define WRITE_RESULT(site, i, value) \
    if (HAS_FORMULA(site)) { \
        APPLY_FORMULA(site, i, value) \
    } else { \
        STORE_WORD(RESULT, i, value); \
    }

FUNCTION void run_formula(task_record t, box b WITH_BUFFERS) {
    SET_UP_FORMULA(SITE_ALONE)
    FOR_EACH_ROW (row) {
        FOR_EACH_COLUMN (column) {
            APPLY_FORMULA(SITE_ALONE, INDEX(row, column), 0u)
        }
    }
}
