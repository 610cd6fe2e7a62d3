/* Writes a variant's formulas as OpenCL C. */
#include "backends/opencl/formulas.h"

#include <stdlib.h>
#include <string.h>

/* No line that is written here is longer. */
enum { LINE_BYTES = 96 };

#define PRINT(end, ...) (bt_text_append(*(end), LINE_BYTES, __VA_ARGS__), *(end) += strlen(*(end)))

static void print_steps(char **end, const formula_step *steps, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *with = steps[i].operands;
        if (steps[i].code == STEP_READ) {
            PRINT(end, "uint v%u = w.word[%d];\n", i, with[0]);
        } else if (steps[i].code == STEP_WRITE) {
            PRINT(end, "w.word[%d] = v%d;\n", with[0], with[1]);
        } else {
            PRINT(end, "uint v%u = do_%s(v%d, v%d, v%d);\n", i, bt_opcode_name(steps[i].code),
                  with[0], with[1], with[2]);
        }
    }
}

char *bt_opencl_write_formulas(const formula_code *code) {
    char *text = calloc(2 * (size_t)code->length + 3, LINE_BYTES);
    char *end = text;
    if (text == NULL) {
        return NULL;
    }
    PRINT(&end, "#ifdef FORMULA_WORDS\n"); /* Not every kernel has formulas. */
    PRINT(&end, "INLINED_FUNCTION formula_words evaluate_formula(uint site, formula_words w) {\n");
    for (uint32_t site = 1; site <= LAST_SITE; site++) {
        FOR_EACH_FORMULA (number, code, site) {
            /* A site's last formula needs no test, and most sites have only one. */
            bool is_last = find_formula(code, site, next_formula(code, number)) == code->length;
            PRINT(&end, "if (site == %u && (%d || w.word[WORD_NUMBER] == %u)) {\n", site, is_last,
                  number);
            print_steps(&end, &code->steps[number + 1], formula_length(code, number));
            PRINT(&end, "return w;\n}\n");
        }
    }
    PRINT(&end, "return w;\n}\n#endif\n");
    return text;
}
