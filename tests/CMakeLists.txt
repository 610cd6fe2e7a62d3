# Each tests/<folder>/test_<name>.c is a program and a test named <folder>/<name>.
# A backend that is built and has no device fails its tests: nothing is skipped.

enable_language(CXX)
find_path(BERTH_FASHION_MNIST train-images-idx3-ubyte.gz PATHS /usr PATH_SUFFIXES share/datasets/fashion-mnist
          NO_CMAKE_FIND_ROOT_PATH DOC "The folder of Fashion-MNIST, from dataset-fashion-mnist")

option(BERTH_TEST_CPU_ONLY "Test no GPU backend, as on a machine that has no driver" "$ENV{BERTH_TEST_CPU_ONLY}")
set(backends cpu)
if(BERTH_WITH_VULKAN AND NOT BERTH_TEST_CPU_ONLY)
  list(APPEND backends vulkan)
endif()
if(BERTH_WITH_OPENCL AND NOT BERTH_TEST_CPU_ONLY)
  list(APPEND backends opencl)
endif()

# Some tests are about Linux itself, or need its tools.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(on_linux ON)
else()
  set(on_linux OFF)
endif()
set(linux_tests base/test_cache base/test_host_memory backends/test_signals core/test_doctor
    io/test_hdf5 io/test_hdf5_damage io/test_refusals io/test_weight_files model/test_cycles
    model/test_scaling placement/test_costs backends/test_kernel_cache)
# MinGW links the C library's own helpers statically, and they would be failed too.
if(WIN32)
  list(APPEND linux_tests io/test_faults model/test_faults)
endif()

# Windows finds a DLL only beside the program.
if(WIN32)
  set(test_folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
else()
  set(test_folder ${CMAKE_CURRENT_BINARY_DIR})
endif()

set(program_sources
  ${PROJECT_SOURCE_DIR}/src/cli/common/program.c ${PROJECT_SOURCE_DIR}/src/cli/common/activity.c
  ${PROJECT_SOURCE_DIR}/src/cli/${berth_system}/system.c)

add_library(berth_test_support STATIC
  support/support.c support/selection.c support/samples.c support/machine.c support/folder.c
  support/faulty.c support/flawed_gpu.c
  support/instructions.c support/learner.c support/mirror.c support/paper_gpu.c support/tunable.c
  ${PROJECT_SOURCE_DIR}/src/cli/common/networks.c
  ${PROJECT_SOURCE_DIR}/src/cli/common/workloads.c ${program_sources})
add_library(berth_test_allocations OBJECT support/allocations.c)
foreach(target berth_test_support berth_test_allocations)
  berth_configure(${target})
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC berth_base berth_external::cmocka)
  target_include_directories(${target} PUBLIC
    $<TARGET_PROPERTY:berth_objects,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

# Benchmarks link it too, so it does without cmocka. A program that does needs berth_objects.
add_library(berth_simulator STATIC simulator/simulator.c simulator/timing.c)
berth_configure(berth_simulator)
target_link_libraries(berth_simulator PUBLIC berth_base)
target_include_directories(berth_simulator PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR} $<TARGET_PROPERTY:berth_objects,INTERFACE_INCLUDE_DIRECTORIES>)

set(bench_support
  ${PROJECT_SOURCE_DIR}/bench/random_data.c ${PROJECT_SOURCE_DIR}/src/cli/common/networks.c
  ${PROJECT_SOURCE_DIR}/src/cli/common/workloads.c ${program_sources})
file(GLOB placement_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/placement/*.c)
add_executable(bench-placement ${placement_sources} ${bench_support})
berth_configure(bench-placement)
target_link_libraries(bench-placement PRIVATE berth_objects berth_simulator)

add_executable(bench-kernels
  ${PROJECT_SOURCE_DIR}/bench/kernels/main.c ${program_sources})
berth_configure(bench-kernels)
target_link_libraries(bench-kernels PRIVATE berth_objects)

add_executable(bench-formulas ${PROJECT_SOURCE_DIR}/bench/formulas/main.c)
berth_configure(bench-formulas)
target_link_libraries(bench-formulas PRIVATE berth::berth berth_base)

add_library(berth_paper MODULE EXCLUDE_FROM_ALL python/paper.c)
berth_configure(berth_paper)
target_link_libraries(berth_paper PRIVATE berth_test_support berth_simulator berth_objects)

if(NOT WIN32)
  add_library(berth_test_sanitizers OBJECT support/sanitizers.c)
  berth_configure(berth_test_sanitizers)
endif()
if(BERTH_SANITIZE)
  set(sanitizer_support $<TARGET_OBJECTS:berth_test_sanitizers>)
  target_sources(berth_cli PRIVATE ${sanitizer_support})
  target_sources(berth-bench PRIVATE ${sanitizer_support})
  get_property(examples DIRECTORY ../examples PROPERTY berth_examples)
  foreach(example ${examples})
    target_sources(${example} PRIVATE ${sanitizer_support})
  endforeach()
endif()

function(berth_test_program target)
  add_executable(${target} ${ARGN} ${sanitizer_support})
  berth_configure(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_folder})
  # They compile sooner so, and GCC 12 for aarch64 crashes on vectorizing one of them.
  target_compile_options(${target} PRIVATE -O1)
  target_link_libraries(${target} PRIVATE
    berth_objects berth_test_allocations berth_test_support berth_simulator)
  if(BERTH_WITH_VULKAN)
    target_include_directories(${target} SYSTEM PRIVATE ${BERTH_VULKAN_INCLUDE_DIR})
  endif()
  if(BERTH_WITH_OPENCL)
    target_include_directories(${target} SYSTEM PRIVATE ${BERTH_OPENCL_INCLUDE_DIR})
  endif()
  if(NOT APPLE)
    target_link_options(${target} PRIVATE
      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
  endif()
endfunction()

include(tiers.cmake)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
berth_test_program(conformance ${conformance_sources})
# The shapes of the AVX-512 kernels, in instructions that any machine has.
berth_vector_set(wide "emulated AVX-512" -DVECTOR_SHAPES_OF_AVX512 -Wno-psabi)
target_link_libraries(conformance PRIVATE berth_vectors_wide)
# A backend in a module then finds the API in the suite's own copy of the library.
if(on_linux)
  set_target_properties(conformance PROPERTIES ENABLE_EXPORTS ON)
  berth_test(conformance/module conformance loops --backend $<TARGET_FILE:example_loops>)
endif()
foreach(subject gradients accessors ${backends})
  berth_test(conformance/${subject} conformance ${subject})
endforeach()

foreach(subject ${backends})
  if(NOT subject STREQUAL cpu)
    berth_test(conformance/${subject}_cover conformance ${subject} --cover)
    berth_test(conformance/${subject}_slices conformance ${subject} --slices)
  endif()
endforeach()

berth_test(conformance/cpu_methods conformance cpu --methods)

# The programs of docs/shader-stats.md.
if(BERTH_WITH_VULKAN AND on_linux)
  list(FILTER conformance_sources EXCLUDE REGEX "/main\\.c$")
  berth_test_program(shader_variants shader_stats/variants.c ${conformance_sources})
  berth_test_program(shader_compile shader_stats/compile.c shader_stats/offline.c)
  berth_test_program(shader_timing shader_stats/timing.c shader_stats/offline.c)
  if(BERTH_WITH_OPENCL)
    berth_test_program(shader_formulas shader_stats/formulas.c)
  endif()
  berth_test(shader_stats ${Python3_EXECUTABLE} -B -m unittest discover --verbose
             --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/shader_stats
             ENVIRONMENT BERTH_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR})
endif()

# oneDNN has separate kernels for each instruction set. The bundle runs the machine's best.
foreach(instructions SSE41 AVX2)
  berth_test(conformance/cpu_random_${instructions} conformance cpu --random
             ENVIRONMENT ONEDNN_MAX_CPU_ISA=${instructions})
endforeach()

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT on_linux)
  list(TRANSFORM linux_tests APPEND .c)
  list(REMOVE_ITEM test_sources ${linux_tests})
endif()
if(BERTH_WITH_IO)
  add_library(berth_test_files OBJECT io/files.c io/pictures.c)
  berth_configure(berth_test_files)
  target_link_libraries(berth_test_files PUBLIC berth_test_support ${berth_io_libraries})
  if(on_linux)
    target_sources(berth_test_files PRIVATE io/hdf5_oracle.c)
    target_link_libraries(berth_test_files PUBLIC berth_external::hdf5)
  endif()
  target_compile_definitions(berth_test_files PUBLIC
    FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/io/fixtures")
else()
  list(FILTER test_sources EXCLUDE REGEX "^io/")
endif()
foreach(api vulkan opencl)
  if(NOT api IN_LIST backends)
    list(FILTER test_sources EXCLUDE REGEX "^${api}/")
  endif()
endforeach()
foreach(source ${test_sources})
  string(REGEX REPLACE "/test_(.*)\\.c$" "/\\1" name ${source})
  string(REPLACE "/" "_" target test_${name})
  berth_test_program(${target} ${source})
  if(name MATCHES "^io/")
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:berth_io_objects>)
    target_link_libraries(${target} PRIVATE berth_test_files)
  endif()
  berth_test(${name} ${target})
endforeach()
if(on_linux)
  # glibc counts the free blocks in a thread's cache as in use.
  set_property(TEST model/cycles APPEND PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
  target_link_options(test_model_scaling PRIVATE LINKER:--wrap=strcmp,--wrap=strncmp)
endif()
target_compile_definitions(test_backends_vtable PRIVATE TESTS_GPUS=$<NOT:$<BOOL:${BERTH_TEST_CPU_ONLY}>>)
target_compile_definitions(test_backends_op_table PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
if(BERTH_WITH_OPENMP)
  target_link_libraries(test_backends_vtable PRIVATE OpenMP::OpenMP_C)
  target_link_libraries(test_model_threads PRIVATE OpenMP::OpenMP_C)
endif()
target_sources(test_cli_verdict PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/training/verdict.c)

if(BERTH_WITH_IO)
  add_subdirectory(keras)
endif()

if(BERTH_WITH_IO AND on_linux)
  file(GLOB data_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/data/*.c)
  add_executable(bench-data ${data_sources} ${bench_support} $<TARGET_OBJECTS:berth_io_objects>)
  berth_configure(bench-data)
  target_link_libraries(bench-data PRIVATE berth_objects berth_simulator ${berth_io_libraries})

  # They are always compiled, and scripts/fuzz links them.
  foreach(name array folder hdf5 model table)
    if(BERTH_SANITIZE MATCHES fuzzer)
      add_executable(fuzz_${name} $<TARGET_OBJECTS:berth_io_objects>)
      set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
      target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
      add_library(fuzz_${name} OBJECT)
    endif()
    target_sources(fuzz_${name} PRIVATE fuzz/fuzz_${name}.c fuzz/harness.c)
    berth_configure(fuzz_${name})
    target_include_directories(fuzz_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(fuzz_${name} PRIVATE berth_objects ${berth_io_libraries})
  endforeach()
endif()

if(BERTH_WITH_MPI)
  # Open MPI leaks, from libraries that it has unloaded by the time that they could be named.
  set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl=self,vader ASAN_OPTIONS=detect_leaks=0)
  berth_test_program(joint_fits ranks/joint_fits.c $<TARGET_OBJECTS:berth_mpi_objects>)
  target_link_libraries(joint_fits PRIVATE MPI::MPI_C)
  foreach(count 2 3)
    berth_test(ranks/${count} ${MPIEXEC_EXECUTABLE} -n ${count} $<TARGET_FILE:joint_fits>
               ENVIRONMENT ${mpi_environment})
  endforeach()

  add_executable(bench-ranks ${PROJECT_SOURCE_DIR}/bench/ranks/main.c ${PROJECT_SOURCE_DIR}/bench/random_data.c)
  berth_configure(bench-ranks)
  target_include_directories(bench-ranks PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bench-ranks PRIVATE berth_cli_common berth::mpi)
endif()

foreach(name headers cpp)
  add_executable(test_api_${name} api/test_${name}.cpp ${sanitizer_support})
  berth_configure(test_api_${name})
  set_target_properties(test_api_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_folder})
  target_link_libraries(test_api_${name} PRIVATE berth berth_external::cmocka)
  berth_test(api/${name} test_api_${name})
endforeach()
file(GLOB public_headers ${PROJECT_SOURCE_DIR}/include/berth/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
set(sized_structs 0)
foreach(header ${public_headers})
  file(READ ${header} text)
  string(REGEX MATCHALL "{\n +size_t size[^_a-z]" found "${text}")
  string(REGEX MATCHALL "size_t" found "${found}")
  list(LENGTH found count)
  math(EXPR sized_structs "${sized_structs} + ${count}")
endforeach()
target_compile_definitions(test_api_headers PRIVATE SIZED_STRUCTS=${sized_structs})

# The rest are scripts, which run the programs as they are.
set(BERTH_TEST_PYTHON "" CACHE STRING "In a cross-build, the command of the other system's Python")
mark_as_advanced(BERTH_TEST_PYTHON)
if(CMAKE_CROSSCOMPILING AND NOT BERTH_TEST_PYTHON)
  return()
endif()

set(python ${Python3_EXECUTABLE})
if(CMAKE_CROSSCOMPILING)
  set(python ${BERTH_TEST_PYTHON})
endif()

set(cli_environment PYTHONUTF8=1
    BERTH_PROGRAMS=$<TARGET_FILE_DIR:berth_cli> BERTH_FASHION_MNIST=${BERTH_FASHION_MNIST})
if(BERTH_TEST_CPU_ONLY)
  list(APPEND cli_environment BERTH_VISIBLE_DEVICES=cpu,loops)
endif()
if(BERTH_WITH_OPENCL AND on_linux)
  foreach(mock opencl clblast)
    add_library(mock_${mock} MODULE cli/mock_${mock}.c)
    berth_configure(mock_${mock})
    set_target_properties(mock_${mock} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endforeach()
  target_include_directories(mock_opencl PRIVATE
    $<TARGET_PROPERTY:berth_objects,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(mock_opencl SYSTEM PRIVATE ${BERTH_OPENCL_INCLUDE_DIR})
  list(APPEND cli_environment
       BERTH_MOCK_OPENCL=$<TARGET_FILE:mock_opencl> BERTH_MOCK_CLBLAST=$<TARGET_FILE:mock_clblast>)
endif()

set(cli_tests bench commands examples)
if(on_linux)
  list(APPEND cli_tests bench_ops card peers)
endif()
if(BERTH_WITH_IO)
  list(APPEND cli_tests bench_files checkpoints data explain file_examples files pairing
       released_files reports safe_defaults sharing sized train tune unicode verify)
endif()
if(BERTH_WITH_IO AND WIN32)
  list(APPEND cli_tests console)
endif()
if(BERTH_WITH_IO AND on_linux AND NOT backends STREQUAL cpu)
  list(APPEND cli_tests drivers)
endif()
# A sanitizer reserves more addresses than any limit allows.
if(BERTH_WITH_IO AND on_linux AND NOT BERTH_SANITIZE)
  list(APPEND cli_tests host_limits)
endif()
if(BERTH_WITH_IO AND BERTH_WITH_MPI)
  list(APPEND cli_tests ranks)
  set(environment_of_ranks ${mpi_environment} BERTH_MPIRUN=${MPIEXEC_EXECUTABLE})
endif()
foreach(name ${cli_tests})
  berth_test(cli/${name} ${python} -B -m unittest discover --verbose
             --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/cli --pattern test_${name}.py
             ENVIRONMENT ${cli_environment} ${environment_of_${name}})
endforeach()

if(on_linux)
  berth_test(scripts ${Python3_EXECUTABLE} -B -m unittest discover --verbose
             --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
endif()

# Python cannot load a library that was built with a sanitizer.
if(on_linux AND NOT BERTH_SANITIZE)
  berth_test(api/defaults ${Python3_EXECUTABLE} -B -m unittest discover --verbose
             --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/api
             ENVIRONMENT BERTH_LIBRARIES=$<TARGET_FILE_DIR:berth> BERTH_WITH_IO=${BERTH_WITH_IO})
endif()

# The README's commands link the library as a user would, which a sanitizer's build does not allow.
if(BERTH_WITH_IO AND on_linux AND NOT BERTH_SANITIZE)
  berth_test(docs ${Python3_EXECUTABLE} -B -m unittest discover --verbose
             --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/docs
             ENVIRONMENT BERTH_PROGRAMS=$<TARGET_FILE_DIR:berth_cli> CC=${CMAKE_C_COMPILER}
                         CXX=${CMAKE_CXX_COMPILER})
endif()
