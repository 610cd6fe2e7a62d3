/* Turns a routine of plain arithmetic into an x86-64 loop, with one instruction for each step.
 *
 * The interpreter does a whole tile's roots and divisions together, while the other units idle. A
 * loop over single vectors keeps them all busy, and rounds every element in just the same way.
 *
 * The loop is a function of the System V convention: rdi holds the areas and rsi the bytes to do.
 * Vector register 0 is the accumulator, 1 is a temporary, and the rest hold constants and spills.
 */
#include "backends/cpu/formulas/routine.h"
#include "base/executable.h"

enum { RAX, RCX, RDX, RSI = 6, RDI, R8, R9, R10, R11 };

/* rdi comes last, since the others are loaded through it. */
static const int stream_registers[] = {RCX, RDX, R8, R9, R10, R11, RDI};

enum { ACCUMULATOR, TEMPORARY, FIRST_HELD, VECTOR_REGISTERS = 16, MOST_STEPS = 200 };

/* Opcodes of packed floats, after the escape 0F. */
enum {
    X86_LOAD = 0x10,
    X86_STORE = 0x11,
    X86_SQRT = 0x51,
    X86_ADD = 0x58,
    X86_MULTIPLY = 0x59,
    X86_SUBTRACT = 0x5C,
    X86_DIVIDE = 0x5E
};

/* A vector register, or the memory at a general register plus rax. */
typedef struct {
    bool is_memory;
    int number;
} operand;

typedef struct {
    const routine *source;
    int lanes;
    operand_place held[VECTOR_REGISTERS];
    int held_count;
    bool failed;
    size_t size;
    uint8_t bytes[16 * MOST_STEPS + 1024];
} assembler;

static void put(assembler *self, const int *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        self->bytes[self->size++] = (uint8_t)bytes[i];
    }
}

#define PUT(self, ...) put(self, (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))

static void put_word(assembler *self, uint32_t word) {
    PUT(self, (int)word & 0xFF, (int)(word >> 8) & 0xFF, (int)(word >> 16) & 0xFF,
        (int)(word >> 24));
}

/* result = first (opcode) second. An opcode of one operand has 0 for `first`. */
static void put_vector(assembler *self, int opcode_byte, int result, int first, operand second) {
    int extensions = (result < 8 ? 0x80 : 0) | 0x40 | (second.number < 8 ? 0x20 : 0);
    int inverted = (~first & 15) << 3 | 4;
    if (self->lanes == 16) {
        PUT(self, 0x62, extensions | 0x11, inverted, 0x48, opcode_byte);
    } else {
        PUT(self, 0xC4, extensions | 1, inverted, opcode_byte);
    }
    if (second.is_memory) {
        PUT(self, (result & 7) << 3 | 4, RAX << 3 | (second.number & 7));
    } else {
        PUT(self, 0xC0 | (result & 7) << 3 | (second.number & 7));
    }
}

/* mov number, [rdi + 8 * area] */
static void put_area(assembler *self, int number, int area) {
    PUT(self, number < 8 ? 0x48 : 0x4C, 0x8B, 0x80 | (number & 7) << 3 | RDI);
    put_word(self, 8 * (uint32_t)area);
}

static operand find_operand(assembler *self, operand_place place) {
    for (int i = 0; i < self->source->stream_count; i++) {
        if (self->source->streams[i].stream == place.area) {
            return (operand){true, stream_registers[i]};
        }
    }
    int number = FIRST_HELD;
    while (number < self->held_count &&
           (self->held[number].area != place.area || self->held[number].offset != place.offset)) {
        number++;
    }
    self->failed |= number == VECTOR_REGISTERS;
    if (number == self->held_count && !self->failed) {
        self->held[self->held_count++] = place;
    }
    return (operand){false, number};
}

static void put_reversed(assembler *self, int opcode_byte, operand first) {
    if (first.is_memory) {
        put_vector(self, X86_LOAD, TEMPORARY, 0, first);
    }
    put_vector(self, opcode_byte, ACCUMULATOR, first.is_memory ? TEMPORARY : first.number,
               (operand){false, ACCUMULATOR});
}

static void put_step(assembler *self, const routine_step *step) {
    static const int opcodes[STEP_GREATER_EQUAL + 1] = {
        [STEP_FETCH] = X86_LOAD,      [STEP_STORE] = X86_STORE,
        [DO_ADD] = X86_ADD,           [DO_MULTIPLY] = X86_MULTIPLY,
        [DO_SUBTRACT] = X86_SUBTRACT, [STEP_SUBTRACT_FROM] = X86_SUBTRACT,
        [DO_DIVIDE] = X86_DIVIDE,     [STEP_DIVIDE_INTO] = X86_DIVIDE,
        [DO_SQRT] = X86_SQRT};
    int code = step->form / 2;
    operand second =
        code == DO_SQRT ? (operand){false, ACCUMULATOR} : find_operand(self, step->second);
    self->failed |= opcodes[code] == 0;
    if (code == STEP_SUBTRACT_FROM || code == STEP_DIVIDE_INTO) {
        put_reversed(self, opcodes[code], second);
    } else {
        put_vector(self, opcodes[code], ACCUMULATOR, ACCUMULATOR, second);
    }
}

static void put_steps(assembler *self) {
    for (int i = 0; i < self->source->step_count && !self->failed; i++) {
        put_step(self, &self->source->steps[i]);
    }
}

static void put_function(assembler *self) {
    PUT(self, 0xF3, 0x0F, 0x1E, 0xFA); /* endbr64 */
    for (int number = FIRST_HELD; number < self->held_count; number++) {
        if (self->held[number].area != AREA_OF_SPILLS) {
            put_area(self, RCX, self->held[number].area);
            PUT(self, 0xB8); /* mov eax, offset */
            put_word(self, self->held[number].offset * (uint32_t)sizeof(float));
            put_vector(self, X86_LOAD, number, 0, (operand){true, RCX});
        }
    }
    for (int i = 0; i < self->source->stream_count; i++) {
        put_area(self, stream_registers[i], self->source->streams[i].stream);
    }
    PUT(self, 0x31, 0xC0); /* xor eax, eax */
    size_t loop = self->size;
    put_steps(self);
    PUT(self, 0x48, 0x83, 0xC0, self->lanes * (int)sizeof(float)); /* add rax, a vector's bytes */
    PUT(self, 0x48, 0x39, 0xC0 | RSI << 3 | RAX, 0x0F, 0x82);      /* cmp rax, rsi; jb loop */
    put_word(self, (uint32_t)(loop - (self->size + sizeof(uint32_t))));
    PUT(self, 0xC5, 0xF8, 0x77, 0xC3); /* vzeroupper; ret */
}

void bt_routine_assemble(routine *self, int lanes) {
    if (self->step_count > MOST_STEPS || self->stream_count > (int)COUNT_OF(stream_registers)) {
        return;
    }
    assembler work = {self, lanes, .held_count = FIRST_HELD};
    put_steps(&work); /* The first time only gives out the registers. */
    work.size = 0;
    if (!work.failed) {
        put_function(&work);
        self->loop = bt_executable_create(work.bytes, work.size);
        self->loop_bytes = work.size;
    }
}
