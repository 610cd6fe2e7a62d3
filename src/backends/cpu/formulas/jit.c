/* Turns a routine of arithmetic and comparisons into an x86-64 loop, step by step.
 *
 * The interpreter does a whole tile's roots and divisions together, while the other units idle. A
 * loop over single vectors keeps them all busy, and rounds every element in just the same way.
 *
 * The loop is a function of the System V convention: rdi holds the areas and rsi the bytes to do.
 * Vector register 0 is the accumulator, 1 is a temporary, and the rest hold constants and spills.
 * A comparison leaves its mask in the temporary or, with AVX-512, in the mask register of that
 * number.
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
    X86_AND = 0x54,
    X86_OR = 0x56,
    X86_ADD = 0x58,
    X86_MULTIPLY = 0x59,
    X86_SUBTRACT = 0x5C,
    X86_MINIMUM = 0x5D,
    X86_DIVIDE = 0x5E,
    X86_MAXIMUM = 0x5F,
    X86_COMPARE = 0xC2
};

/* The predicates of X86_COMPARE, which treat a NaN as C does. */
enum {
    IS_EQUAL,
    IS_LESS,
    IS_LESS_EQUAL,
    IS_UNORDERED,
    IS_NOT_EQUAL,
    IS_GREATER_EQUAL = 13,
    IS_GREATER
};

/* The last byte of AVX-512's prefix: all lanes, or those of the mask with the rest kept or zeroed.
 */
enum { ALL_LANES = 0x48, MERGE_LANES = 0x49, ZERO_LANES = 0xC9 };

/* A further area, of a vector of zeros and one of ones. */
enum { AREA_OF_TRUTHS = AREA_COUNT };
static const float truths[2][WIDEST_VECTOR] = {{0},
                                               {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}};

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
    uint8_t bytes[32 * MOST_STEPS + 1024];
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
static void put_masked(assembler *self, int opcode_byte, int result, int first, operand second,
                       int lanes) {
    int extensions = (result < 8 ? 0x80 : 0) | 0x40 | (second.number < 8 ? 0x20 : 0);
    int inverted = (~first & 15) << 3 | 4;
    if (self->lanes == 16) {
        PUT(self, 0x62, extensions | 0x11, inverted, lanes, opcode_byte);
    } else {
        PUT(self, 0xC4, extensions | 1, inverted, opcode_byte);
    }
    if (second.is_memory) {
        PUT(self, (result & 7) << 3 | 4, RAX << 3 | (second.number & 7));
    } else {
        PUT(self, 0xC0 | (result & 7) << 3 | (second.number & 7));
    }
}

static void put_vector(assembler *self, int opcode_byte, int result, int first, operand second) {
    put_masked(self, opcode_byte, result, first, second, ALL_LANES);
}

/* mov number, [rdi + 8 * area]; or the address itself. */
static void put_area(assembler *self, int number, int area) {
    if (area == AREA_OF_TRUTHS) {
        PUT(self, 0x48, 0xB8 | number);
        put_word(self, (uint32_t)(uintptr_t)truths);
        put_word(self, (uint32_t)((uint64_t)(uintptr_t)truths >> 32));
        return;
    }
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

static void put_comparison(assembler *self, int predicate, int first, operand second) {
    put_vector(self, X86_COMPARE, TEMPORARY, first, second);
    PUT(self, predicate);
}

/* The accumulator becomes `kept` where it compares so with `other`, and 0 elsewhere. */
static void put_choice(assembler *self, int predicate, operand other, operand kept) {
    put_comparison(self, predicate, ACCUMULATOR, other);
    if (self->lanes == 16) {
        put_masked(self, X86_LOAD, ACCUMULATOR, 0, kept, ZERO_LANES);
    } else {
        put_vector(self, X86_AND, ACCUMULATOR, TEMPORARY, kept);
    }
}

/* The instruction passes on only the accumulator's NaN. A mask of ones is a NaN too. */
static void put_extreme(assembler *self, int opcode_byte, operand other) {
    put_reversed(self, opcode_byte, other);
    other.number = other.is_memory ? TEMPORARY : other.number;
    other.is_memory = false;
    put_comparison(self, IS_UNORDERED, other.number, other);
    if (self->lanes == 16) {
        put_masked(self, X86_LOAD, ACCUMULATOR, 0, other, MERGE_LANES);
    } else {
        put_vector(self, X86_OR, ACCUMULATOR, ACCUMULATOR, (operand){false, TEMPORARY});
    }
}

static void put_plain(assembler *self, int opcode_byte, operand second) {
    put_vector(self, opcode_byte, ACCUMULATOR, ACCUMULATOR, second);
}

static operand find_truth(assembler *self, bool truth) {
    return find_operand(self, (operand_place){AREA_OF_TRUTHS, .offset = truth ? WIDEST_VECTOR : 0});
}

static void put_truth(assembler *self, int predicate, operand second) {
    put_choice(self, predicate, second, find_truth(self, true));
}

static void put_keep_if(assembler *self, int predicate, operand kept) {
    put_choice(self, predicate, find_truth(self, false), kept);
}

static void put_step(assembler *self, const routine_step *step) {
    static const struct {
        void (*put)(assembler *self, int byte, operand second);
        int byte;
    } forms[STEP_GREATER_EQUAL + 1] = {
        [STEP_FETCH] = {put_plain, X86_LOAD},
        [STEP_STORE] = {put_plain, X86_STORE},
        [DO_ADD] = {put_plain, X86_ADD},
        [DO_SUBTRACT] = {put_plain, X86_SUBTRACT},
        [DO_MULTIPLY] = {put_plain, X86_MULTIPLY},
        [DO_DIVIDE] = {put_plain, X86_DIVIDE},
        [DO_SQRT] = {put_plain, X86_SQRT},
        [STEP_SUBTRACT_FROM] = {put_reversed, X86_SUBTRACT},
        [STEP_DIVIDE_INTO] = {put_reversed, X86_DIVIDE},
        [DO_MINIMUM] = {put_extreme, X86_MINIMUM},
        [DO_MAXIMUM] = {put_extreme, X86_MAXIMUM},
        [DO_EQUAL] = {put_truth, IS_EQUAL},
        [DO_NOT_EQUAL] = {put_truth, IS_NOT_EQUAL},
        [DO_LESS] = {put_truth, IS_LESS},
        [DO_LESS_EQUAL] = {put_truth, IS_LESS_EQUAL},
        [STEP_GREATER] = {put_truth, IS_GREATER},
        [STEP_GREATER_EQUAL] = {put_truth, IS_GREATER_EQUAL},
        [STEP_KEEP_IF] = {put_keep_if, IS_NOT_EQUAL},
    };
    int code = step->form / 2;
    if (forms[code].put == NULL) {
        self->failed = true;
        return;
    }
    forms[code].put(self, forms[code].byte,
                    code == DO_SQRT ? (operand){false, ACCUMULATOR}
                                    : find_operand(self, step->second));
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
