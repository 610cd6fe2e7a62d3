/* Makes a kernel body an OpenCL 1.2 kernel. docs/architecture.md describes these macros. */

/* A driver that ignores -w, as Oclgrind does, would print a count of warnings. */
#pragma clang diagnostic ignored "-Weverything"

#define STRUCT(name) \
    typedef struct name name; \
    struct name
#define FUNCTION static inline
#define INLINED_FUNCTION FUNCTION __attribute__((always_inline))
/* PoCL gives each group its own shared arrays only where the kernel itself names them. A helper
 * that is not inlined would get one array for all groups, which then race. */
#define SHARED_FUNCTION INLINED_FUNCTION
#define CONSTANT(index, name) enum { name = CONSTANT_##index }
#define UNROLL _Pragma("unroll")
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define BUFFER_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define THREAD ((uint)get_local_id(0))
#define GROUP \
    ((uint)(get_group_id(0) + \
            get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2))))

#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define FLOAT_FROM_BITS(x) as_float(x)
#define BITS_OF_FLOAT(x) as_uint(x)
#define BIT_LENGTH(x) (32u - clz((uint)(x)))

#define FLOAT4(a, b, c, d) ((float4)(a, b, c, d))
#define FLOAT16(a, b, c, d) ((float16)(a, b, c, d))
#define QUAD_OF(sixteen, i) \
    ((i) < 2u ? ((i) == 0u ? (sixteen).lo.lo : (sixteen).lo.hi) \
              : ((i) == 2u ? (sixteen).hi.lo : (sixteen).hi.hi))
#define INPUT_QUADS(index, name)
#define OUTPUT_QUADS(index, name)
#define QUAD(name, index) (((__global float4 *)(name))[(index) / 4u])
#define COHERENT_VIEW(index, type, name)
#define CONSTANT_VIEW(index, type, name)
#define AS_COHERENT(name) name
#define AS_CONSTANT(name) name

/* opencl/formulas.c writes this function, after the kernel's text. */
#define DECLARE_EVALUATE \
    INLINED_FUNCTION formula_words evaluate_formula(uint site, formula_words w);
#define EVALUATE evaluate_formula

/* The entry point adds each buffer's offset, owns the shared arrays, and calls the body. */
#define ENTRY_INPUT(index, type, name) , __global const type *name, ulong name##_offset
#define ENTRY_OUTPUT(index, type, name) , __global type *name, ulong name##_offset
#define ENTRY_SHARED(type, name, count) __local type name[count] __attribute__((aligned(16)));
#define BODY_INPUT(index, type, name) , __global const type *name
#define BODY_OUTPUT(index, type, name) , __global type *name
#define BODY_SHARED(type, name, count) , __local type *name
#define PASS_BUFFER(index, type, name) , name + name##_offset
#define PASS_SHARED(type, name, count) , name
#define NO_SHARED(ARRAY)

#define PASS_ON(index, type, name) , name
#define WITH_BUFFERS BUFFERS(BODY_INPUT, BODY_OUTPUT)
#define AND_BUFFERS BUFFERS(PASS_ON, PASS_ON)
#define WITH_SHARED SHARED(BODY_SHARED)
#define AND_SHARED SHARED(PASS_SHARED)

#define RESOURCES(parameters, BUFFERS, SHARED)
#define MAIN KERNEL

#define BODY(parameters, BUFFERS, SHARED) \
    SHARED_FUNCTION void body(parameters p BUFFERS(BODY_INPUT, BODY_OUTPUT) SHARED(BODY_SHARED))

#define KERNEL(parameters, BUFFERS, SHARED) \
    BODY(parameters, BUFFERS, SHARED); \
    __kernel __attribute__((reqd_work_group_size(CONSTANT_0, 1, 1))) void run( \
        parameters p BUFFERS(ENTRY_INPUT, ENTRY_OUTPUT)) { \
        SHARED(ENTRY_SHARED) \
        body(p BUFFERS(PASS_BUFFER, PASS_BUFFER) SHARED(PASS_SHARED)); \
    } \
    BODY(parameters, BUFFERS, SHARED)
