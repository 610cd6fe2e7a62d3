/* Makes a kernel body a GLSL compute shader. docs/architecture.md describes these macros. */
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

#define STRUCT(name) struct name
#define FUNCTION
#define INLINED_FUNCTION
#define SHARED_FUNCTION
#define CONSTANT(index, name) layout(constant_id = index) const uint name = 1u
#define UNROLL [[unroll]]
#define BARRIER() barrier()
#define BUFFER_BARRIER() \
    memoryBarrierBuffer(); \
    barrier()

/* The pipeline asks for full subgroups, so this numbers a group's threads without gaps. */
#define SUBGROUP_THREAD (gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID)
#define SUBGROUP_WIDTH gl_SubgroupSize
#define SUBGROUP_SWAP(value, gap) subgroupShuffleXor(value, gap)

/* The host gives constant 0 again under this number. */
layout(local_size_x_id = 15) in;

#define THREAD gl_LocalInvocationID.x
#define GROUP \
    (gl_WorkGroupID.x + \
     gl_NumWorkGroups.x * (gl_WorkGroupID.y + gl_NumWorkGroups.y * gl_WorkGroupID.z))

#define TO_FLOAT(x) float(x)
#define TO_INT(x) int(x)
#define TO_UINT(x) uint(x)
#define FLOAT_FROM_BITS(x) uintBitsToFloat(x)
#define BITS_OF_FLOAT(x) floatBitsToUint(x)
#define fabs(x) abs(x)
#define fmin(a, b) min(a, b)
#define fmax(a, b) max(a, b)
#define rint(x) roundEven(x)
#define BIT_LENGTH(x) uint(findMSB(x) + 1)

#define float4 vec4
#define float16 mat4
#define FLOAT4(a, b, c, d) vec4(a, b, c, d)
#define FLOAT16(a, b, c, d) mat4(a, b, c, d)
#define QUAD_OF(sixteen, i) (sixteen)[i]
/* A second view of a buffer of floats, through which QUAD() reaches four at an aligned index. */
#define INPUT_QUADS(index, name) DECLARE_INPUT(index, vec4, name##_quads)
#define OUTPUT_QUADS(index, name) DECLARE_OUTPUT(index, vec4, name##_quads)
#define QUAD(name, index) name##_quads[(index) / 4u]
/* Views through which a group's threads see one another's writes, and of what nothing writes. */
#define COHERENT_VIEW(index, type, name) DECLARE_OUTPUT(index, coherent type, name##_coherent)
#define CONSTANT_VIEW(index, type, name) DECLARE_INPUT(index, restrict type, name##_constant)
#define AS_COHERENT(name) name##_coherent
#define AS_CONSTANT(name) name##_constant

/* A placeholder that an optimizer must leave: Reflect, which no kernel needs, with the wrong types.
 * vulkan/formulas.c replaces it with a call. `site` must be a literal. */
#define DECLARE_EVALUATE \
    spirv_instruction(set = "GLSL.std.450", id = 71) formula_words placeholder(formula_words w, \
                                                                               uint site);
#define EVALUATE(site, words) placeholder(words, site)

uint mul_hi(uint a, uint b) {
    uint high;
    uint low;
    umulExtended(a, b, high, low);
    return high;
}

#define DECLARE_INPUT(index, type, name) \
    layout(std430, binding = index) readonly buffer name##_block { \
        type name[]; \
    };
#define DECLARE_OUTPUT(index, type, name) \
    layout(std430, binding = index) buffer name##_block { \
        type name[]; \
    };
#define DECLARE_SHARED(type, name, count) shared type name[count];
#define NO_SHARED(ARRAY)

#define WITH_BUFFERS
#define AND_BUFFERS
#define WITH_SHARED
#define AND_SHARED

#define RESOURCES(parameters, BUFFERS, SHARED) \
    layout(std430, push_constant) uniform push_block { \
        parameters p; \
    }; \
    BUFFERS(DECLARE_INPUT, DECLARE_OUTPUT) \
    SHARED(DECLARE_SHARED)
#define MAIN(parameters, BUFFERS, SHARED) void main()
#define KERNEL(parameters, BUFFERS, SHARED) RESOURCES(parameters, BUFFERS, SHARED) void main()
