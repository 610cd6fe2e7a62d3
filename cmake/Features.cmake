# Finds what each optional part needs, and prints what is on and why.
#
# Each BERTH_<PART> is ON (an error if something is missing), OFF or AUTO. The outcome is in
# BERTH_WITH_<PART>.

function(berth_feature part description found packages)
  set(default AUTO)
  if(ARGC GREATER 4)
    set(default ${ARGV4})
  endif()
  set(BERTH_${part} ${default} CACHE STRING "${description}: ON, OFF or AUTO")
  set_property(CACHE BERTH_${part} PROPERTY STRINGS ON OFF AUTO)
  cmake_language(EVAL CODE "if(${found})\nset(present ON)\nelse()\nset(present OFF)\nendif()")

  set(enabled 0)
  if(NOT BERTH_${part})
    set(state "off, by BERTH_${part}=OFF")
  elseif(present)
    set(state "on")
    set(enabled 1)
  elseif(BERTH_${part} STREQUAL "AUTO")
    set(state "off: install ${packages}")
  else()
    message(FATAL_ERROR "BERTH_${part} is ON, but it needs ${packages}")
  endif()
  message(STATUS "Berth: ${description}: ${state}")
  set(BERTH_WITH_${part} ${enabled} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
find_package(OpenMP QUIET COMPONENTS C)
if(NOT DEFINED BERTH_MPI OR BERTH_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
find_package(Python3 QUIET COMPONENTS Interpreter)

# Only the GPU APIs' headers are needed: their loaders are opened at run time.
find_path(BERTH_VULKAN_INCLUDE_DIR vulkan/vulkan.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_program(BERTH_GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
find_path(BERTH_OPENCL_INCLUDE_DIR CL/cl.h # Homebrew links these nowhere.
          PATHS /opt/homebrew/opt/opencl-headers/include /usr/local/opt/opencl-headers/include)

berth_find_library(dnnl oneapi/dnnl/dnnl.h)
berth_find_library(z zlib.h)
berth_find_library(jpeg jpeglib.h)
berth_find_library(exif libexif/exif-data.h)
berth_find_library(gif gif_lib.h)
berth_find_library(webp webp/decode.h)
berth_find_library(webpdemux webp/demux.h)
foreach(library jansson zip hdf5 csv png cmocka)
  berth_find_library(${library} ${library}.h)
endforeach()

if(berth_top_level)
  set(berth_extras AUTO)
else()
  set(berth_extras OFF)
endif()

berth_feature(OPENMP "OpenMP" "OpenMP_C_FOUND" "a compiler with OpenMP")
# Berth calls oneDNN from its own threads, and only OpenMP can tell it to start no more.
set(berth_dnnl_uses_openmp "")
if(EXISTS "${BERTH_DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h")
  file(STRINGS ${BERTH_DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h berth_dnnl_uses_openmp
       REGEX "^#define DNNL_CPU_(THREADING_)?RUNTIME DNNL_RUNTIME_OMP")
endif()
berth_feature(ONEDNN "oneDNN kernels"
              "TARGET berth_external::dnnl AND (BERTH_WITH_OPENMP OR NOT berth_dnnl_uses_openmp)"
              "libdnnl-dev, with BERTH_OPENMP on")
berth_feature(VULKAN "Vulkan backend" "BERTH_VULKAN_INCLUDE_DIR AND BERTH_GLSLANG"
              "libvulkan-dev and glslang-tools")
berth_feature(OPENCL "OpenCL backend" "BERTH_OPENCL_INCLUDE_DIR" "ocl-icd-opencl-dev")
set(berth_io_libraries berth_external::zip berth_external::jansson berth_external::csv
                       berth_external::png berth_external::jpeg berth_external::exif berth_external::gif
                       berth_external::webpdemux berth_external::webp berth_external::z)
list(JOIN berth_io_libraries " AND TARGET " berth_io_found)
berth_feature(IO "libberth-io" "TARGET ${berth_io_found}"
              "zlib1g-dev, libzip-dev, libjansson-dev, libcsv-dev, libpng-dev, libjpeg-dev, libgif-dev, libwebp-dev and libexif-dev")
berth_feature(MPI "libberth-mpi" "MPI_C_FOUND" "libopenmpi-dev and openmpi-bin")
berth_feature(PROGRAMS "berth and berth-bench" "TARGET berth_external::jansson" "libjansson-dev"
              ${berth_extras})
berth_feature(EXAMPLES "examples" "1" "" ${berth_extras})
berth_feature(INSTALL "rules for installing" "1" "" ${berth_extras})
# Berth reads and writes HDF5 itself, and on Linux the tests compare that with the HDF5 library.
berth_feature(TESTS "tests"
              "TARGET berth_external::cmocka AND Python3_FOUND AND BERTH_WITH_PROGRAMS
               AND (TARGET berth_external::hdf5 OR NOT BERTH_WITH_IO OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)"
              "libcmocka-dev, libhdf5-dev and python3, and the programs" ${berth_extras})

# Few files include this, so turning a part on or off compiles little again.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/configured/built_parts.h CONTENT [[
/* The optional parts that this build has, each 0 or 1. */
#define BERTH_WITH_ONEDNN @BERTH_WITH_ONEDNN@
#define BERTH_WITH_VULKAN @BERTH_WITH_VULKAN@
#define BERTH_WITH_OPENCL @BERTH_WITH_OPENCL@
#define BERTH_WITH_IO @BERTH_WITH_IO@
]])
