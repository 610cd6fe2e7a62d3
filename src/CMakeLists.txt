# libberth, libberth-io and libberth-mpi. A source file is part of a library by being in one of its folders.

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c core/*.c core/*/*.c model/*.c model/*/*.c
  backends/*.c backends/cpu/*.c backends/cpu/products/*.c
  backends/cpu/reference/*.c backends/gpu/*.c backends/gpu/*/*.c)
if(NOT BERTH_WITH_ONEDNN)
  list(FILTER sources EXCLUDE REGEX "/onednn_[a-z_]+\\.c$")
endif()

# The tests link these objects too, so that they can reach what the library does not export.
add_library(berth_objects OBJECT ${sources})
berth_configure(berth_objects)
target_include_directories(berth_objects
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_include_directories(berth_objects SYSTEM PRIVATE ${berth_generated_dir})
target_link_libraries(berth_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" BERTH_TARGETS_X86_64)
check_symbol_exists(__aarch64__ "" BERTH_TARGETS_ARM64)
set(vector_sets baseline)
if(BERTH_TARGETS_ARM64)
  berth_vector_set(baseline NEON)
else()
  berth_vector_set(baseline portable)
endif()
if(BERTH_TARGETS_X86_64)
  berth_vector_set(avx2 AVX2 -mavx2 -mfma)
  berth_vector_set(avx512 AVX-512 -mavx512f -mfma)
  list(APPEND vector_sets avx2 avx512)
endif()
foreach(set ${vector_sets})
  target_link_libraries(berth_objects INTERFACE $<TARGET_OBJECTS:berth_vectors_${set}>)
  add_dependencies(berth_objects berth_vectors_${set})
endforeach()

if(BERTH_WITH_OPENMP)
  target_link_libraries(berth_objects PUBLIC OpenMP::OpenMP_C)
endif()
if(BERTH_WITH_ONEDNN)
  target_link_libraries(berth_objects PUBLIC berth_external::dnnl)
endif()
if(BERTH_WITH_VULKAN)
  file(GLOB vulkan_sources CONFIGURE_DEPENDS backends/vulkan/*.c)
  berth_embed_kernels(spirv spirv_headers)
  target_sources(berth_objects PRIVATE ${vulkan_sources} ${spirv_headers})
  target_include_directories(berth_objects SYSTEM PRIVATE ${BERTH_VULKAN_INCLUDE_DIR})
endif()
if(BERTH_WITH_OPENCL)
  file(GLOB opencl_sources CONFIGURE_DEPENDS backends/opencl/*.c)
  berth_embed_kernels(opencl opencl_headers)
  target_sources(berth_objects PRIVATE ${opencl_sources} ${opencl_headers})
  target_include_directories(berth_objects SYSTEM PRIVATE ${BERTH_OPENCL_INCLUDE_DIR})
endif()

function(berth_library target alias)
  berth_configure(${target})
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  add_library(berth::${alias} ALIAS ${target})
endfunction()

add_library(berth SHARED)
berth_library(berth berth)
target_link_libraries(berth PRIVATE berth_objects)

if(BERTH_WITH_IO)
  file(GLOB io_sources CONFIGURE_DEPENDS io/*.c io/*/*.c)
  add_library(berth-io SHARED ${io_sources})
  berth_library(berth-io io)
  target_include_directories(berth-io PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(berth-io PRIVATE _XOPEN_SOURCE=700) # For realpath.
  target_link_libraries(berth-io PUBLIC berth PRIVATE ${berth_io_libraries} Threads::Threads m)
endif()

if(BERTH_WITH_MPI)
  add_library(berth-mpi SHARED mpi/communicator.c)
  berth_library(berth-mpi mpi)
  target_link_libraries(berth-mpi PUBLIC berth MPI::MPI_C)
endif()
