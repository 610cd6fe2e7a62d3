# libberth, libberth-io and libberth-mpi. A source file is part of a library by being in one of its folders.

# Private: each library and program links the part of it that it calls, and exports none of that.
list(TRANSFORM berth_base_folders REPLACE ".+" "base/\\0/*.c" OUTPUT_VARIABLE system_sources)
file(GLOB base_sources CONFIGURE_DEPENDS base/*.c ${system_sources})
add_library(berth_base STATIC ${base_sources})
berth_configure(berth_base)
set_target_properties(berth_base PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(berth_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
set(base_needs ${CMAKE_DL_LIBS} m)
if(WIN32)
  list(APPEND base_needs setupapi)
else()
  list(APPEND base_needs Threads::Threads)
endif()
if(APPLE)
  list(APPEND base_needs iconv)
endif()
target_link_libraries(berth_base PUBLIC ${base_needs})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS core/*.c model/*.c)
file(GLOB sources CONFIGURE_DEPENDS
  backends/*.c backends/outside/*.c backends/cpu/*.c backends/cpu/products/*.c
  backends/cpu/formulas/*.c backends/cpu/lines/*.c backends/cpu/reference/*.c backends/gpu/*.c backends/gpu/*/*.c)
if(NOT BERTH_WITH_ONEDNN)
  list(FILTER sources EXCLUDE REGEX "/onednn_[a-z_]+\\.c$")
endif()

# What describes and builds a graph runs once for each model, so its size matters more than its speed.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS core/ops/*.c core/graph/*.c core/auto/*.c
  core/measure/*.c model/config/*.c model/layers/*.c model/objectives/*.c model/optimizers/*.c
  model/network/*.c model/inspect/*.c model/step/*.c core/types/*.c core/compiler/*.c)
list(FILTER cold_sources EXCLUDE REGEX "/layers/weights/") # Initializers fill whole tensors.
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# The tests link these objects too, so that they can reach what the library does not export.
add_library(berth_objects OBJECT ${sources} ${engine_sources})
berth_configure(berth_objects)
target_include_directories(berth_objects
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_include_directories(berth_objects SYSTEM PRIVATE ${berth_generated_dir})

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
list(TRANSFORM vector_sets PREPEND berth_vectors_)
foreach(set ${vector_sets})
  target_link_libraries(berth_objects INTERFACE $<TARGET_OBJECTS:${set}>)
  add_dependencies(berth_objects ${set})
endforeach()

set(needs ${base_needs})
if(BERTH_WITH_OPENMP)
  # An application that links libberth.a needs the runtime of Berth's compiler, whatever its own.
  separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_C_FLAGS}")
  set_source_files_properties(backends/cpu/thread_mode.c PROPERTIES
    COMPILE_OPTIONS "${openmp_flags}" INCLUDE_DIRECTORIES "${OpenMP_C_INCLUDE_DIRS}")
  # Its path has GCC's version in it, and compilers know it. But MinGW would then take a static copy,
  # which is not the one that oneDNN uses.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT MINGW)
    list(APPEND needs gomp)
  else()
    list(APPEND needs ${OpenMP_C_LIBRARIES})
  endif()
endif()
if(BERTH_WITH_ONEDNN)
  list(APPEND needs berth_external::dnnl)
endif()
target_link_libraries(berth_objects PUBLIC berth_base ${needs})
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

berth_library(berth berth OBJECTS berth_objects ${vector_sets} NEEDS ${needs})

if(BERTH_WITH_IO)
  file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS io/*.c)
  add_library(berth_io_objects OBJECT ${io_sources})
  berth_configure(berth_io_objects)
  target_compile_options(berth_io_objects PRIVATE -U_POSIX_C_SOURCE) # It is standard C over base/.
  target_link_libraries(berth_io_objects PUBLIC berth_base ${berth_io_libraries})
  berth_library(berth-io io OBJECTS berth_io_objects NEEDS ${berth_io_libraries} ${base_needs})
endif()

if(BERTH_WITH_MPI)
  add_library(berth_mpi_objects OBJECT mpi/communicator.c)
  berth_configure(berth_mpi_objects)
  target_include_directories(berth_mpi_objects PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_link_libraries(berth_mpi_objects PUBLIC MPI::MPI_C)
  berth_library(berth-mpi mpi OBJECTS berth_mpi_objects SHOWS MPI::MPI_C)
endif()
