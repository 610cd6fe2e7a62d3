/* The interpreter of routines. */
#include "backends/cpu/transcendental.h"
#include "backends/cpu/vector/vector.h"

/* It leaves four registers of 16, or half of 32. */
enum { TILE_VECTORS = PANEL_VECTORS == 2 ? 12 : 16 };

typedef int32_t integers __attribute__((vector_size(sizeof(vector))));
typedef uint32_t words __attribute__((vector_size(sizeof(vector))));

INLINE vector choose(integers mask, vector if_set, vector otherwise) {
    return (vector)((mask & (integers)if_set) | (~mask & (integers)otherwise));
}

INLINE vector truth(integers mask) {
    return (vector)(mask & (integers)((vector){0} + 1));
}

/* The compiler makes one instruction of this loop. */
INLINE vector square_root(vector x) {
    float lanes[LANES];
    store(lanes, x);
#pragma omp simd
    for (int i = 0; i < LANES; i++) {
        lanes[i] = sqrtf(lanes[i]);
    }
    return load(lanes);
}

#define EACH_ELEMENT(expression) \
    _Pragma("omp simd") for (int64_t i = 0; i < whole; i++) { \
        float x = values[i]; \
        values[i] = (expression); \
    } \
    return

static float evaluate(opcode code, float first, float second) {
    value_type type = bt_result_type(code);
    const double operands[3] = {bt_word_value(bits_of_float(first), type),
                                bt_word_value(bits_of_float(second), type)};
    return float_of_bits(bt_value_word(bt_evaluate_instruction(code, operands), type));
}

/* For an expression that holds only where `takes` does. The rare other elements are evaluated. */
#define EACH_USUAL_ELEMENT(takes, expression) \
    { \
        float firsts[TILE_VECTORS * LANES]; \
        unsigned usual = 1; \
        _Pragma("omp simd reduction(& : usual)") for (int64_t i = 0; i < whole; i++) { \
            float x = firsts[i] = values[i]; \
            float y = second[i]; \
            (void)y; \
            usual &= (unsigned)(takes); \
            values[i] = (expression); \
        } \
        for (int64_t i = 0; !usual && i < count; i++) { \
            float x = firsts[i]; \
            float y = second[i]; \
            values[i] = (takes) ? values[i] : evaluate(code, x, y); \
        } \
        return; \
    }

/* The instructions that take too many registers to leave the accumulator in its own. The lanes from
 * `count` on are worth nothing, and are left out where each would be a call. */
__attribute__((noinline)) static void run_in_memory(opcode code, float *values, const float *second,
                                                    int64_t count) {
    int64_t whole = round_up(count, LANES);
    /* The checker takes loops under a pragma for clones, and a tile for too few vectors. */
    // NOLINTBEGIN(bugprone-branch-clone,clang-analyzer-core.*)
    switch (code) {
    case DO_FLOOR:
        EACH_ELEMENT(vector_floor(x));
    case DO_ROUND:
        EACH_ELEMENT(vector_round(x));
    case DO_EXP:
        EACH_ELEMENT(vector_exp(x));
    case DO_EXPM1:
        EACH_ELEMENT(vector_expm1(x));
    case DO_LOG:
        EACH_ELEMENT(vector_log(x));
    case DO_LOG1P:
        EACH_ELEMENT(vector_log1p(x));
    case DO_TANH:
        EACH_ELEMENT(vector_tanh(x));
    case DO_ERFC:
        EACH_ELEMENT(vector_erfc(x));
    case DO_TO_INT:
        EACH_ELEMENT(float_of_bits((uint32_t)saturate_to_int32(x)));
    case DO_SIN:
    case DO_COS:
        second = values;
        EACH_USUAL_ELEMENT(sine_takes(x), vector_sine(x, code == DO_COS))
    case DO_ATAN2:
        EACH_USUAL_ELEMENT(atan2_takes(x, y), vector_atan2(x, y))
    case DO_POWER:
        EACH_USUAL_ELEMENT(power_takes(x, y), vector_power(x, y))
    default:
        for (int64_t i = 0; i < count; i++) {
            values[i] = evaluate(code, values[i], bt_operand_count(code) > 1 ? second[i] : 0);
        }
    }
    // NOLINTEND(bugprone-branch-clone,clang-analyzer-core.*)
}

INLINE float *locate(float *const *areas, operand_place place, int64_t first) {
    return areas[place.area] + place.offset + (first & place.mask);
}

/* A step reads one stream, so without this only one at a time would be on its way from memory. Each
 * step asks for one line of them all, since a whole tile's requests at once would stall the core.
 */
INLINE void fetch_ahead(const routine *code, float *const *areas, int64_t element) {
    enum { AHEAD = 512 };
    for (int i = 0; i < code->stream_count; i++) {
        uintptr_t next =
            (uintptr_t)(areas[code->streams[i].stream] + element) + AHEAD * sizeof(float);
        __builtin_prefetch((const float *)next); // NOLINT(performance-no-int-to-ptr)
    }
}

/* In these, A is a vector of the accumulator, and B that of the second operand. */
#define A tile[v]
#define EACH_VECTOR(statement) \
    _Pragma("GCC unroll 16") for (int64_t v = 0; v < size; v++) { \
        statement; \
    }
#define COMMON_STEP(code, expression) \
    case STEP_FORM(code, false): \
        EACH_VECTOR(const vector B = load(second + v * LANES); A = (expression)) \
        break; \
    case STEP_FORM(code, true): { \
        const vector B = load(second); \
        EACH_VECTOR(A = (expression)) \
        break; \
    }
#define OTHER_STEP(code, expression) \
    case STEP_FORM(code, false): \
    case STEP_FORM(code, true): \
        EACH_VECTOR(const vector B = load(second + v * step->second.stride * LANES); (void)B; \
                    A = (vector)(expression)) \
        break;
#define THIRD load(locate(areas, step->third, first) + v * step->third.stride * LANES)

/* Runs all the steps on one tile of `size` vectors, in which `count` elements matter. */
// NOLINTNEXTLINE(readability-function-size): one switch keeps the tile in registers.
INLINE void run_tile(const routine *code, float *const *areas, int64_t first, const int size,
                     int64_t count) {
    vector tile[TILE_VECTORS] = {0};
    const routine_step *end = code->steps + code->step_count;
    int64_t unfetched = size == TILE_VECTORS && code->is_far ? count : 0;
    for (const routine_step *step = code->steps; step < end; step++) {
        if (unfetched > 0) {
            fetch_ahead(code, areas, first + count - unfetched);
            unfetched -= LINE_FLOATS;
        }
        float *second = locate(areas, step->second, first);
        // clang-format off
        switch (step->form) {
        COMMON_STEP(STEP_FETCH, B)
        COMMON_STEP(DO_ADD, A + B)
        COMMON_STEP(DO_SUBTRACT, A - B)
        COMMON_STEP(STEP_SUBTRACT_FROM, B - A)
        COMMON_STEP(DO_MULTIPLY, A * B)
        COMMON_STEP(DO_DIVIDE, A / B)
        COMMON_STEP(STEP_DIVIDE_INTO, B / A)
        COMMON_STEP(DO_MINIMUM, choose((B < A) | (B != B), B, A))
        COMMON_STEP(DO_MAXIMUM, choose((B > A) | (B != B), B, A))
        COMMON_STEP(DO_LESS, truth(A < B))
        COMMON_STEP(STEP_GREATER, truth(A > B))
        OTHER_STEP(DO_LESS_EQUAL, truth(A <= B))
        OTHER_STEP(STEP_GREATER_EQUAL, truth(A >= B))
        OTHER_STEP(DO_EQUAL, truth(A == B))
        OTHER_STEP(DO_NOT_EQUAL, truth(A != B))
        COMMON_STEP(DO_SELECT, choose(A != 0, B, THIRD))
        COMMON_STEP(STEP_KEEP_IF, choose(A != 0, B, (vector){0}))
        OTHER_STEP(DO_NEGATE, -A)
        OTHER_STEP(DO_ABS, (integers)A & INT32_MAX)
        OTHER_STEP(DO_SQRT, square_root(A))
        OTHER_STEP(DO_INT_SELECT, choose((integers)A != 0, B, THIRD))
        OTHER_STEP(DO_INT_ADD, (words)A + (words)B)
        OTHER_STEP(DO_INT_SUBTRACT, (words)A - (words)B)
        OTHER_STEP(DO_INT_MULTIPLY, (words)A * (words)B)
        OTHER_STEP(DO_INT_AND, (words)A & (words)B)
        OTHER_STEP(DO_INT_OR, (words)A | (words)B)
        OTHER_STEP(DO_INT_XOR, (words)A ^ (words)B)
        OTHER_STEP(DO_INT_LESS, -((integers)A < (integers)B))
        OTHER_STEP(DO_INT_LESS_EQUAL, -((integers)A <= (integers)B))
        OTHER_STEP(DO_INT_EQUAL, -((integers)A == (integers)B))
        OTHER_STEP(DO_INT_NOT_EQUAL, -((integers)A != (integers)B))
        OTHER_STEP(DO_INT_MINIMUM, choose((integers)B < (integers)A, B, A))
        OTHER_STEP(DO_INT_MAXIMUM, choose((integers)B > (integers)A, B, A))
        OTHER_STEP(DO_TO_FLOAT, __builtin_convertvector((integers)A, vector))
        // clang-format on
        case STEP_FORM(STEP_STORE, false):
            EACH_VECTOR(store(second + v * LANES, A))
            break;
        default: {
            _Alignas(vector) float values[TILE_VECTORS * LANES];
            _Alignas(vector) float seconds[TILE_VECTORS * LANES];
            opcode what = (opcode)(step->form / 2);
            EACH_VECTOR(store(values + v * LANES, A))
            if (step->second.stride == 0 && bt_operand_count(what) > 1) {
                EACH_VECTOR(store(seconds + v * LANES, load(second)))
                second = seconds;
            }
            run_in_memory(what, values, second, count);
            EACH_VECTOR(A = load(values + v * LANES))
        }
        }
    }
}

/* Runs tiles of that size while they fit, and returns where they end. */
INLINE int64_t run_tiles(const routine *code, float *const *areas, int64_t first, int64_t count,
                         const int size) {
    for (; first + (int64_t)size * LANES <= count; first += (int64_t)size * LANES) {
        run_tile(code, areas, first, size, (int64_t)size * LANES);
    }
    return first;
}

/* What is short of a vector goes through copies, so that nothing beyond the streams is touched. */
static void run_rest(const routine *code, float *const *areas, int64_t first, int64_t count) {
    _Alignas(vector) float copies[STREAM_COUNT][LANES];
    float *padded[AREA_COUNT];
    memcpy(padded + STREAM_COUNT, areas + STREAM_COUNT,
           (AREA_COUNT - STREAM_COUNT) * sizeof *areas);
    size_t bytes = (size_t)count * sizeof(float);
    for (int i = 0; i < code->stream_count; i++) {
        int stream = code->streams[i].stream;
        padded[stream] = copies[i];
        store(copies[i], (vector){0});
        if (code->streams[i].is_read) {
            memcpy(copies[i], areas[stream] + first, bytes);
        }
    }
    run_tile(code, padded, 0, 1, count);
    for (int i = 0; i < code->stream_count; i++) {
        if (code->streams[i].is_written) {
            memcpy(areas[code->streams[i].stream] + first, copies[i], bytes);
        }
    }
}

/* Runs the machine code, if there is any, and returns where it ends. */
INLINE int64_t run_loop(const routine *code, float **areas, int64_t count) {
    int64_t whole = code->loop == NULL ? 0 : count - count % LANES;
#ifdef __AVX2__
    void(__attribute__((sysv_abi)) * loop)(float **areas, size_t bytes) = NULL;
    memcpy((void *)&loop, (const void *)&code->loop, sizeof loop);
    if (whole > 0) {
        loop(areas, (size_t)whole * sizeof(float));
    }
#else
    (void)areas;
#endif
    return whole;
}

void IN_SET(bt_interpret)(const cpu_formula *bound, float **areas, int64_t count) {
    const routine *code = bound->code;
    _Alignas(vector) float uniforms[MAX_UNIFORMS][WIDEST_VECTOR];
    _Alignas(vector) float spills[MAX_SPILLS * WIDEST_TILE];
    for (int i = 0; i < code->uniform_count; i++) {
        const float *input = bound->operands[code->uniforms[i].input];
        store(uniforms[i], (vector)((words){0} + bits_of_float(input[code->uniforms[i].index])));
    }
    areas[AREA_OF_CONSTANTS] = (float *)code->constants;
    areas[AREA_OF_UNIFORMS] = uniforms[0];
    areas[AREA_OF_SPILLS] = spills;
    int64_t done = run_loop(code, areas, count);
    done = run_tiles(code, areas, done, count, TILE_VECTORS);
    done = run_tiles(code, areas, done, count, 4);
    done = run_tiles(code, areas, done, count, 1);
    if (done < count) {
        run_rest(code, areas, done, count - done);
    }
    areas[AREA_OF_UNIFORMS] = areas[AREA_OF_SPILLS] = NULL;
}
