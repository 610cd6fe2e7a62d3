/* Edits and links SPIR-V modules. */
#include "backends/vulkan/spirv.h"

#include <stdlib.h>
#include <string.h>

enum { DECORATION_SPEC_ID = 1 };

static const uint32_t *find_first(spirv_module module, uint32_t code) {
    const uint32_t *next = module.words + SPIRV_HEADER_WORDS;
    while (spirv_opcode(next) != code) {
        next += spirv_length(next);
    }
    return next;
}

spirv_writer bt_spirv_unpack(packed_spirv module) {
    enum { ESCAPE = 0x8000 };
    spirv_writer made = {calloc(module.count, sizeof *made.words)};
    for (size_t i = 0; made.words != NULL && i < module.count; i++) {
        uint32_t word = module.units[i];
        if (word == ESCAPE) {
            word = (uint32_t)module.units[i + 1] << 16 | module.units[i + 2];
            i += 2;
        } else if (word > ESCAPE) {
            word = (word - ESCAPE) >> 8 << 16 | (word & 0xFF);
        }
        made.words[made.count++] = word;
    }
    return made;
}

size_t bt_spirv_first_function(spirv_module module) {
    return (size_t)(find_first(module, SPIRV_FUNCTION) - module.words);
}

void bt_spirv_append(spirv_writer *self, const uint32_t *words, size_t count) {
    memcpy(self->words + self->count, words, count * sizeof *words);
    self->count += count;
}

void bt_spirv_write(spirv_writer *self, const uint32_t *words, size_t count) {
    bt_spirv_append(self, words, count);
    self->words[self->count - count] |= (uint32_t)count << 16;
}

uint32_t bt_spirv_merge_type(spirv_writer *self, size_t start) {
    const uint32_t *type = self->words + start;
    bool may_repeat =
        spirv_opcode(type) == SPIRV_TYPE_ARRAY || spirv_opcode(type) == SPIRV_TYPE_STRUCT;
    FOR_EACH_INSTRUCTION (next, ((spirv_module){self->words, start})) {
        if (!may_repeat && next[0] == type[0] &&
            memcmp(next + 2, type + 2, (spirv_length(type) - 2) * sizeof *type) == 0) {
            self->count = start;
            return next[1];
        }
    }
    return type[1];
}

/* Whether a word of an instruction is a number and not an id. It knows the instructions that
 * glslang makes of scalar code without a `switch`. */
static bool is_literal(uint32_t code, uint32_t word) {
    switch (code) {
    case SPIRV_TYPE_INT:
    case SPIRV_TYPE_FLOAT:
    case SPIRV_SELECTION_MERGE:
        return word >= 2;
    case SPIRV_TYPE_POINTER:
        return word == 2;
    case SPIRV_TYPE_VECTOR:
    case SPIRV_CONSTANT:
    case SPIRV_SPEC_CONSTANT:
    case SPIRV_LOOP_MERGE:
        return word >= 3;
    case SPIRV_FUNCTION:
    case SPIRV_VARIABLE:
        return word == 3;
    case SPIRV_EXT_INST:
        return word == 4;
    case SPIRV_COMPOSITE_EXTRACT:
        return word >= 4;
    default:
        return false;
    }
}

static void append_renumbered(spirv_writer *self, const uint32_t *from, const uint32_t *ids) {
    self->words[self->count++] = from[0];
    for (uint32_t i = 1; i < spirv_length(from); i++) {
        self->words[self->count++] = is_literal(spirv_opcode(from), i) ? from[i] : ids[from[i]];
    }
}

/* Each module imports one set of extended instructions, which is GLSL's. */
void bt_spirv_link_declarations(spirv_writer *self, spirv_module library, uint32_t *ids) {
    for (uint32_t id = 1; id < library.words[SPIRV_BOUND_WORD]; id++) {
        ids[id] = spirv_new_ids(self, 1);
    }
    ids[find_first(library, SPIRV_EXT_INST_IMPORT)[1]] =
        find_first((spirv_module){self->words, self->count}, SPIRV_EXT_INST_IMPORT)[1];
    library.count = bt_spirv_first_function(library);
    FOR_EACH_INSTRUCTION (next, library) {
        uint32_t code = spirv_opcode(next);
        size_t start = self->count;
        if (code >= SPIRV_TYPE_VOID && code <= SPIRV_SPEC_CONSTANT_COMPOSITE) {
            append_renumbered(self, next, ids);
        }
        if (code >= SPIRV_TYPE_VOID && code <= SPIRV_TYPE_FUNCTION) {
            ids[next[1]] = bt_spirv_merge_type(self, start);
        }
    }
}

void bt_spirv_link_functions(spirv_writer *self, spirv_module library, const uint32_t *ids) {
    for (const uint32_t *next = find_first(library, SPIRV_FUNCTION);
         next < library.words + library.count; next += spirv_length(next)) {
        append_renumbered(self, next, ids);
    }
}

static void set_default(spirv_writer *self, uint32_t result, uint32_t value) {
    FOR_EACH_INSTRUCTION (next, *self) {
        if (spirv_opcode(next) == SPIRV_SPEC_CONSTANT && next[2] == result) {
            self->words[next - self->words + 3] = value;
            return;
        }
    }
}

void bt_spirv_set_constants(spirv_writer *self, const uint32_t *values, size_t count) {
    FOR_EACH_INSTRUCTION (next, *self) {
        if (spirv_opcode(next) == SPIRV_DECORATE && next[2] == DECORATION_SPEC_ID &&
            next[3] < count) {
            set_default(self, next[1], values[next[3]]);
        }
    }
}
