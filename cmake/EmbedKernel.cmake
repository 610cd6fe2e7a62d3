# Run at build time: joins one kernel body to a prelude, and writes the result as a C array.
# Takes FORM (spirv or opencl), KERNEL, BODY, SHADER_DIR, GLSLANG and HEADER.

set(environment vulkan1.0)
if(FORM STREQUAL "spirv")
  set(source "#version 450\n")
  if(KERNEL MATCHES "_subgroups$")
    string(APPEND source "#extension GL_KHR_shader_subgroup_shuffle : require\n")
    set(environment vulkan1.1)
  endif()
  set(prelude prelude_vulkan.glsl)
else()
  set(source "")
  set(prelude prelude_opencl.cl)
endif()

string(ASCII 1 seam) # Marks where the text of one file meets that of another.
foreach(part ${prelude} interface.h common.glsl ${BODY})
  file(READ ${SHADER_DIR}/${part} text)
  string(APPEND source "${text}${seam}")
endforeach()

# An OpenCL driver has no files to include from, so includes are resolved here for both forms.
while(source MATCHES "#include \"([^\"]+)\"")
  set(directive "${CMAKE_MATCH_0}")
  file(READ ${SHADER_DIR}/${CMAKE_MATCH_1} text)
  string(REPLACE "${directive}" "${seam}${text}${seam}" source "${source}")
endwhile()

# The joined source stays beside the header, because compilers' line numbers refer to it.
string(REGEX REPLACE "\\.h$" "" stem ${HEADER})
string(REPLACE "${seam}" "" joined "${source}")
file(WRITE ${stem}.txt "${joined}")

if(FORM STREQUAL "spirv")
  # A driver would inline and simplify the whole body anew for each variant, which takes Mesa ten
  # times as long as the rest. A glslang that was built without its optimizer says so.
  set(compile ${GLSLANG} -V -S comp --target-env ${environment} -o ${stem}.spv ${stem}.txt)
  set(treatment -Os)
  # The instructions are linked to kernels at run time, and the optimizer would drop them all.
  if(KERNEL STREQUAL "instructions")
    set(treatment --keep-uncalled)
  endif()
  execute_process(COMMAND ${compile} ${treatment} RESULT_VARIABLE failed OUTPUT_VARIABLE log
                  ERROR_VARIABLE log)
  if(failed AND log MATCHES "optimizer not linked")
    execute_process(COMMAND ${compile} RESULT_VARIABLE failed OUTPUT_VARIABLE log
                    ERROR_VARIABLE log)
  endif()
  if(failed)
    message(FATAL_ERROR "glslang could not compile ${KERNEL}:\n${log}")
  endif()
  file(READ ${stem}.spv hex HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1,\n" values "${hex}")
  # Nearly every word fits in 16 bits, in one of the forms that bt_spirv_unpack() reads.
  string(REGEX REPLACE "0x0000([0-7]...)," "0x\\1," values "${values}")
  string(REGEX REPLACE "0x00([0-7][0-9a-f])00(..)," "32768+0x\\1\\2," values "${values}")
  string(REGEX REPLACE "0x([^,][^,][^,][^,])([^,][^,][^,][^,])," "32768,0x\\1,0x\\2," values "${values}")
  file(WRITE ${HEADER} "static const uint16_t spirv_${KERNEL}[] = {\n${values}};\n")
else()
  # A kernel is a list of pieces of text. Most are shared, and the library holds each once.
  string(HEX "${source}" hex)
  string(REGEX REPLACE "(..)" "0x\\1,\n" values "${hex}")
  string(REPLACE "0x01,\n" ";" pieces "${values}")
  set(names "")
  file(WRITE ${HEADER} "")
  foreach(piece ${pieces})
    string(MD5 name "${piece}")
    file(APPEND ${HEADER} "#ifndef HAS_${name}\n#define HAS_${name}\n"
                          "static const char text_${name}[] = {\n${piece}0};\n#endif\n")
    string(APPEND names "text_${name},\n")
  endforeach()
  file(APPEND ${HEADER} "static const char *const opencl_${KERNEL}[] = {\n${names}};\n")
endif()

# Caches are keyed by this, which spares each run from hashing the kernels.
file(SHA256 ${HEADER} digest)
string(SUBSTRING ${digest} 0 16 digest)
file(APPEND ${HEADER} "#define ${FORM}_${KERNEL}_digest 0x${digest}u\n")
