/* The interpreter of routines. */
#include "backends/cpu/transcendental.h"
#include "backends/cpu/vector/vector.h"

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

/* The instructions that take too many registers to leave the accumulator in its own. The lanes from
 * `count` on are worth nothing, and are left out where each would be a call. */
__attribute__((noinline)) static void run_in_memory(opcode code, float *values, const float *second,
                                                    int64_t stride, int64_t count) {
    int64_t whole = round_up(count, LANES);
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
    default:
        break;
    }
    value_type type = bt_result_type(code);
    for (int64_t i = 0; i < count; i++) {
        const double operands[3] = {bt_word_value(bits_of_float(values[i]), type),
                                    bt_word_value(bits_of_float(second[i * stride]), type)};
        values[i] = float_of_bits(bt_value_word(bt_evaluate_instruction(code, operands), type));
    }
}

INLINE float *locate(float *const *areas, operand_place place, int64_t first) {
    return areas[place.area] + place.offset + (first & place.mask);
}

/* In these, `a` is a vector of the accumulator, and `b` that of the second operand. */
#define EACH_VECTOR(statement) \
    UNROLLED for (int v = 0; v < size; v++) { \
        statement; \
    } \
    break
#define A tile[v]
#define B load(second + v * stride)
#define FLOATS(expression) EACH_VECTOR(A = (expression))
#define INTEGERS(operator) EACH_VECTOR(A = (vector)((words)A operator(words) B))
#define COMPARED(operator) EACH_VECTOR(A = (vector) - ((integers)A operator(integers) B))

/* Runs all the steps on one tile of `size` vectors, in which `count` elements matter. */
INLINE void run_tile(const routine *code, float *const *areas, int64_t first, const int size,
                     int64_t count) {
    vector tile[TILE_VECTORS] = {0};
    for (const routine_step *step = code->steps; step < code->steps + code->step_count; step++) {
        float *second = locate(areas, step->second, first);
        int64_t stride = (int64_t)step->second.stride * LANES;
        switch (step->code) {
        case STEP_FETCH:
            FLOATS(B);
        case STEP_STORE:
            EACH_VECTOR(store(second + (int64_t)v * LANES, A));
        case DO_ADD:
            FLOATS(A + B);
        case DO_SUBTRACT:
            FLOATS(A - B);
        case STEP_SUBTRACT_FROM:
            FLOATS(B - A);
        case DO_MULTIPLY:
            FLOATS(A * B);
        case DO_DIVIDE:
            FLOATS(A / B);
        case STEP_DIVIDE_INTO:
            FLOATS(B / A);
        case DO_MINIMUM:
            FLOATS(choose((B < A) | (B != B), B, A));
        case DO_MAXIMUM:
            FLOATS(choose((B > A) | (B != B), B, A));
        case DO_LESS:
            FLOATS(truth(A < B));
        case DO_LESS_EQUAL:
            FLOATS(truth(A <= B));
        case STEP_GREATER:
            FLOATS(truth(A > B));
        case STEP_GREATER_EQUAL:
            FLOATS(truth(A >= B));
        case DO_EQUAL:
            FLOATS(truth(A == B));
        case DO_NOT_EQUAL:
            FLOATS(truth(A != B));
        case DO_NEGATE:
            FLOATS(-A);
        case DO_ABS:
            FLOATS((vector)((integers)A & INT32_MAX));
        case DO_SQRT:
            FLOATS(square_root(A));
        case DO_SELECT:
        case DO_INT_SELECT: {
            const float *third = locate(areas, step->third, first);
            int64_t other = (int64_t)step->third.stride * LANES;
            int32_t tested = step->code == DO_SELECT ? INT32_MAX : -1; /* -0 is false. */
            FLOATS(choose(((integers)A & tested) != 0, B, load(third + v * other)));
        }
        case DO_INT_ADD:
            INTEGERS(+);
        case DO_INT_SUBTRACT:
            INTEGERS(-);
        case DO_INT_MULTIPLY:
            INTEGERS(*);
        case DO_INT_AND:
            INTEGERS(&);
        case DO_INT_OR:
            INTEGERS(|);
        case DO_INT_XOR:
            INTEGERS(^);
        case DO_INT_LESS:
            COMPARED(<);
        case DO_INT_LESS_EQUAL:
            COMPARED(<=);
        case DO_INT_EQUAL:
            COMPARED(==);
        case DO_INT_NOT_EQUAL:
            COMPARED(!=);
        case DO_INT_MINIMUM:
            FLOATS(choose((integers)B < (integers)A, B, A));
        case DO_INT_MAXIMUM:
            FLOATS(choose((integers)B > (integers)A, B, A));
        case DO_TO_FLOAT:
            FLOATS(__builtin_convertvector((integers)A, vector));
        default: {
            _Alignas(vector) float values[TILE_VECTORS * LANES];
            UNROLLED for (int v = 0; v < size; v++) {
                store(values + (int64_t)v * LANES, A);
            }
            run_in_memory((opcode)step->code, values, second, step->second.stride, count);
            FLOATS(load(values + (int64_t)v * LANES));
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
    int64_t done = run_tiles(code, areas, 0, count, TILE_VECTORS);
    done = run_tiles(code, areas, done, count, 2);
    done = run_tiles(code, areas, done, count, 1);
    if (done < count) {
        run_rest(code, areas, done, count - done);
    }
}
