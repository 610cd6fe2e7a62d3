# Compiles src/backends/cpu/vector/ once for an instruction set, into the object library
# berth_vectors_<set>. The library picks among the sets at run time. Any more arguments are flags.

file(GLOB berth_vector_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backends/cpu/vector/*.c)

function(berth_vector_set set name)
  add_library(berth_vectors_${set} OBJECT ${berth_vector_sources})
  berth_configure(berth_vectors_${set})
  target_include_directories(berth_vectors_${set} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(berth_vectors_${set} PRIVATE
    VECTOR_SET=${set} VECTOR_SET_NAME="${name}")
  # Only here may a product and a sum be rounded as one.
  target_compile_options(berth_vectors_${set} PRIVATE -ffp-contract=fast ${ARGN})
  if(BERTH_SANITIZE MATCHES fuzzer) # They parse nothing, and would take minutes to instrument.
    target_compile_options(berth_vectors_${set} PRIVATE -fno-sanitize=all)
  endif()
endfunction()
