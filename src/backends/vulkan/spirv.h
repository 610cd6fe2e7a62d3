/* Reads and writes SPIR-V. The modules are Berth's own, so they are taken to be well formed. */
#ifndef BERTH_BACKENDS_VULKAN_SPIRV_H
#define BERTH_BACKENDS_VULKAN_SPIRV_H

#include "backends/gpu/formula_code.h"

/* From the specification. */
enum { SPIRV_BOUND_WORD = 3, SPIRV_HEADER_WORDS = 5 };

enum {
    SPIRV_NAME = 5,
    SPIRV_EXT_INST_IMPORT = 11,
    SPIRV_EXT_INST = 12,
    SPIRV_TYPE_VOID = 19,
    SPIRV_TYPE_INT = 21,
    SPIRV_TYPE_FLOAT = 22,
    SPIRV_TYPE_VECTOR = 23,
    SPIRV_TYPE_ARRAY = 28,
    SPIRV_TYPE_STRUCT = 30,
    SPIRV_TYPE_POINTER = 32,
    SPIRV_TYPE_FUNCTION = 33,
    SPIRV_CONSTANT = 43,
    SPIRV_SPEC_CONSTANT = 50,
    SPIRV_SPEC_CONSTANT_COMPOSITE = 51,
    SPIRV_FUNCTION = 54,
    SPIRV_FUNCTION_PARAMETER = 55,
    SPIRV_FUNCTION_END = 56,
    SPIRV_FUNCTION_CALL = 57,
    SPIRV_VARIABLE = 59,
    SPIRV_DECORATE = 71,
    SPIRV_COMPOSITE_EXTRACT = 81,
    SPIRV_COMPOSITE_INSERT = 82,
    SPIRV_LOOP_MERGE = 246,
    SPIRV_SELECTION_MERGE = 247,
    SPIRV_LABEL = 248,
    SPIRV_SWITCH = 251,
    SPIRV_RETURN_VALUE = 254,
    SPIRV_UNREACHABLE = 255
};

typedef struct {
    const uint32_t *words;
    size_t count;
} spirv_module;

/* Whoever makes one gives it room for all that is written. Its header has the next free id. */
typedef struct {
    uint32_t *words;
    size_t count;
} spirv_writer;

/* A module as the library holds it, in half the space. A unit below 0x8000 is a word. One above has
 * an instruction's length and opcode in its two bytes, and 0x8000 itself comes before the two
 * halves of any other word. */
typedef struct {
    const uint16_t *units;
    size_t count;
} packed_spirv;

/* The caller frees the words, which are NULL if memory ran out. */
spirv_writer bt_spirv_unpack(packed_spirv module);

/* An instruction's first word has its length above its opcode. */
static inline uint32_t spirv_opcode(const uint32_t *words) {
    return words[0] & 0xFFFF;
}

static inline uint32_t spirv_length(const uint32_t *words) {
    return words[0] >> 16;
}

#define FOR_EACH_INSTRUCTION(next, module) \
    for (const uint32_t *(next) = (module).words + SPIRV_HEADER_WORDS; \
         (next) < (module).words + (module).count; (next) += spirv_length(next))

/* Takes so many new ids, and gives the first. */
static inline uint32_t spirv_new_ids(spirv_writer *self, uint32_t count) {
    return (self->words[SPIRV_BOUND_WORD] += count) - count;
}

/* spirv.c */

/* The place of a module's first function, before which is all that it declares. */
size_t bt_spirv_first_function(spirv_module module);

void bt_spirv_append(spirv_writer *self, const uint32_t *words, size_t count);

/* Takes an opcode and its operands. */
#define SPIRV_WRITE(self, ...) \
    bt_spirv_write(self, (const uint32_t[]){__VA_ARGS__}, \
                   sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
void bt_spirv_write(spirv_writer *self, const uint32_t *words, size_t count);

/* If the latest instruction, which begins at `start`, is a type that may be declared only once and
 * is there already, takes it back. Gives the type's id. */
uint32_t bt_spirv_merge_type(spirv_writer *self, size_t start);

/* These two add a library to a module: the first after the module's own declarations, and the
 * second after its functions. The first gives each of the library's ids its new number in `ids`. */
void bt_spirv_link_declarations(spirv_writer *self, spirv_module library, uint32_t *ids);
void bt_spirv_link_functions(spirv_writer *self, spirv_module library, const uint32_t *ids);

/* Makes these the default values of a module's specialization constants, by their ids. */
void bt_spirv_set_constants(spirv_writer *self, const uint32_t *values, size_t count);

/* formulas.c */

/* A kernel's module with code for its placeholders, which calls `instructions`. The caller frees
 * its words, which are NULL if there was no memory. */
spirv_writer bt_spirv_add_formulas(spirv_module kernel, spirv_module instructions,
                                   const formula_code *code);

#endif
