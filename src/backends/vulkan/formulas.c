/* Writes a variant's formulas into its kernel's module: a function for each site, which calls those
 * of shaders/instructions.glsl, and is called in place of the site's placeholders. */
#include <stdlib.h>

#include "backends/vulkan/spirv.h"
#include "base/memory.h"

/* The places in a placeholder, which shaders/prelude_vulkan.glsl declares. */
enum { TYPE_WORD = 1, RESULT_WORD, NUMBER_WORD = 4, ARGUMENT_WORD, SITE_WORD };

enum { PLACEHOLDER_NUMBER = 71, INLINE_CONTROL = 1 };

/* The most that are written for each. */
enum { STEP_WORDS = 7, SITE_WORDS = 32 };

typedef struct {
    spirv_writer out;
    const formula_code *code;
    uint32_t words_type;
    uint32_t function_type;
    uint32_t word_type;
    uint32_t sites;                 /* The function of site n has this id plus n. */
    uint32_t callees[OPCODE_COUNT]; /* The function of each instruction. */
} generator;

static bool is_placeholder(const uint32_t *next) {
    return spirv_opcode(next) == SPIRV_EXT_INST && next[NUMBER_WORD] == PLACEHOLDER_NUMBER;
}

/* The type of a formula's words, or 0 if the kernel evaluates none. */
static uint32_t find_words_type(spirv_module kernel) {
    FOR_EACH_INSTRUCTION (next, kernel) {
        if (is_placeholder(next)) {
            return next[TYPE_WORD];
        }
    }
    return 0;
}

static uint32_t constant_value(spirv_module kernel, uint32_t id) {
    FOR_EACH_INSTRUCTION (next, kernel) {
        if (spirv_opcode(next) == SPIRV_CONSTANT && next[2] == id) {
            return next[3];
        }
    }
    return 0;
}

/* Whether a name is "do_NAME(", and then whatever glslang makes of the parameters. SPIR-V packs
 * text from each word's lowest byte. */
static bool is_named(const uint32_t *name, opcode code) {
    char wanted[32] = "";
    bt_text_append(wanted, sizeof wanted, "do_%s(", bt_opcode_name(code));
    size_t i = 0;
    while (wanted[i] != '\0' && (char)(name[i / 4] >> i % 4 * 8) == wanted[i]) {
        i++;
    }
    return wanted[i] == '\0';
}

static void find_callees(generator *self, spirv_module instructions, const uint32_t *ids) {
    const uint32_t prefix = 'd' | 'o' << 8 | '_' << 16;
    FOR_EACH_INSTRUCTION (next, instructions) {
        bool is_callee = spirv_opcode(next) == SPIRV_NAME && (next[2] & 0xFFFFFF) == prefix;
        for (opcode code = 0; is_callee && code < DO_CONSTANT; code++) {
            self->callees[code] = is_named(next + 2, code) ? ids[next[1]] : self->callees[code];
        }
    }
}

static void declare_types(generator *self) {
    spirv_writer *out = &self->out;
    uint32_t id = spirv_new_ids(out, 2);
    size_t start = out->count;
    SPIRV_WRITE(out, SPIRV_TYPE_INT, id, 32, false);
    self->word_type = bt_spirv_merge_type(out, start);
    start = out->count;
    SPIRV_WRITE(out, SPIRV_TYPE_FUNCTION, id + 1, self->words_type, self->words_type);
    self->function_type = bt_spirv_merge_type(out, start);
}

static void copy_functions(generator *self, spirv_module kernel) {
    for (const uint32_t *next = kernel.words + bt_spirv_first_function(kernel);
         next < kernel.words + kernel.count; next += spirv_length(next)) {
        if (is_placeholder(next)) {
            SPIRV_WRITE(&self->out, SPIRV_FUNCTION_CALL, next[TYPE_WORD], next[RESULT_WORD],
                        self->sites + constant_value(kernel, next[SITE_WORD]), next[ARGUMENT_WORD]);
        } else {
            bt_spirv_append(&self->out, next, spirv_length(next));
        }
    }
}

/* The words are the only member of their struct. */
static void write_formula(generator *self, uint32_t number, uint32_t words) {
    spirv_writer *out = &self->out;
    uint32_t length = formula_length(self->code, number);
    uint32_t values = spirv_new_ids(out, length);
    for (uint32_t i = 0; i < length; i++) {
        const formula_step *step = &self->code->steps[number + 1 + i];
        const uint8_t *with = step->operands;
        if (step->code == STEP_READ) {
            SPIRV_WRITE(out, SPIRV_COMPOSITE_EXTRACT, self->word_type, values + i, words, 0,
                        with[0]);
        } else if (step->code == STEP_WRITE) {
            SPIRV_WRITE(out, SPIRV_COMPOSITE_INSERT, self->words_type, values + i, values + with[1],
                        words, 0, with[0]);
            words = values + i;
        } else {
            SPIRV_WRITE(out, SPIRV_FUNCTION_CALL, self->word_type, values + i,
                        self->callees[step->code], values + with[0], values + with[1],
                        values + with[2]);
        }
    }
    SPIRV_WRITE(out, SPIRV_RETURN_VALUE, words);
}

/* The site's first formula is the default. */
static void write_switch(generator *self, uint32_t site, uint32_t first, uint32_t words) {
    spirv_writer *out = &self->out;
    uint32_t labels = spirv_new_ids(out, self->code->length); /* By a formula's number. */
    uint32_t selector = spirv_new_ids(out, 1);
    uint32_t merge = spirv_new_ids(out, 1);
    SPIRV_WRITE(out, SPIRV_COMPOSITE_EXTRACT, self->word_type, selector, words, 0, WORD_NUMBER);
    SPIRV_WRITE(out, SPIRV_SELECTION_MERGE, merge, 0);
    uint32_t branch[MAX_STEPS] = {SPIRV_SWITCH, selector, labels + first};
    size_t count = 3;
    FOR_EACH_FORMULA (number, self->code, site) {
        if (number != first) {
            branch[count++] = number;
            branch[count++] = labels + number;
        }
    }
    bt_spirv_write(out, branch, count);
    FOR_EACH_FORMULA (number, self->code, site) {
        SPIRV_WRITE(out, SPIRV_LABEL, labels + number);
        write_formula(self, number, words);
    }
    SPIRV_WRITE(out, SPIRV_LABEL, merge);
    SPIRV_WRITE(out, SPIRV_UNREACHABLE);
}

static void write_site(generator *self, uint32_t site) {
    spirv_writer *out = &self->out;
    const formula_code *code = self->code;
    uint32_t words = spirv_new_ids(out, 1);
    uint32_t entry = spirv_new_ids(out, 1);
    SPIRV_WRITE(out, SPIRV_FUNCTION, self->words_type, self->sites + site, INLINE_CONTROL,
                self->function_type);
    SPIRV_WRITE(out, SPIRV_FUNCTION_PARAMETER, self->words_type, words);
    SPIRV_WRITE(out, SPIRV_LABEL, entry);
    uint32_t first = find_formula(code, site, 0);
    if (first == code->length) {
        SPIRV_WRITE(out, SPIRV_RETURN_VALUE, words);
    } else if (find_formula(code, site, next_formula(code, first)) == code->length) {
        write_formula(self, first, words);
    } else {
        write_switch(self, site, first, words);
    }
    SPIRV_WRITE(out, SPIRV_FUNCTION_END);
}

static void generate(generator *self, spirv_module kernel, spirv_module instructions,
                     uint32_t *ids) {
    bool needs_instructions = self->code->length > 0;
    bt_spirv_append(&self->out, kernel.words, bt_spirv_first_function(kernel));
    if (needs_instructions) {
        bt_spirv_link_declarations(&self->out, instructions, ids);
        find_callees(self, instructions, ids);
    }
    declare_types(self);
    self->sites = spirv_new_ids(&self->out, LAST_SITE + 1);
    copy_functions(self, kernel);
    if (needs_instructions) {
        bt_spirv_link_functions(&self->out, instructions, ids);
    }
    for (uint32_t site = 1; site <= LAST_SITE; site++) {
        write_site(self, site);
    }
}

spirv_writer bt_spirv_add_formulas(spirv_module kernel, spirv_module instructions,
                                   const formula_code *code) {
    size_t room = kernel.count + instructions.count + (size_t)code->length * STEP_WORDS +
                  (size_t)(LAST_SITE + 1) * SITE_WORDS;
    /* The instructions' new ids are kept behind the module. */
    uint32_t *words = calloc(room + instructions.words[SPIRV_BOUND_WORD], sizeof *words);
    generator self = {{words}, code, find_words_type(kernel)};
    if (words != NULL && self.words_type == 0) {
        bt_spirv_append(&self.out, kernel.words, kernel.count);
    } else if (words != NULL) {
        generate(&self, kernel, instructions, words + room);
    }
    return self.out;
}
