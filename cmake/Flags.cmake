# The compiler settings of Berth's own targets. None of them reaches an application.

option(BERTH_WERROR "Treat warnings as errors" OFF)
set(BERTH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(WIN32)
  enable_language(RC)
  add_library(berth_manifest OBJECT ${CMAKE_CURRENT_LIST_DIR}/windows/manifest.rc)
  target_include_directories(berth_manifest PRIVATE ${CMAKE_CURRENT_LIST_DIR}/windows)
endif()

function(berth_configure target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${target} PRIVATE _POSIX_C_SOURCE=200809L $<$<BOOL:${APPLE}>:_DARWIN_C_SOURCE>)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/configured)
  # A parent project's flags reach Berth too. Without a type of build it would be 20 times slower, and
  # fast math would break its checks for NaN.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} PRIVATE -O3)
  endif()
  target_compile_options(${target} PRIVATE -fno-fast-math)
  target_link_options(${target} PRIVATE -fno-fast-math)
  # The last four let loops with roots and comparisons be vectorized, and change no result.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Wvla -Wno-missing-field-initializers
    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
    $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed> # A loop that calls libm stays scalar.
    # Enumerators serve as plain constants, as C has them.
    "$<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion;-Wno-enum-enum-conversion>"
    $<$<BOOL:${BERTH_WERROR}>:-Werror>
    -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
  if(MINGW)
    # GCC does not align the stack for AVX there, and isnan() of a double warns.
    target_compile_options(${target} PRIVATE
      $<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move> -Wno-float-conversion)
    target_link_options(${target} PRIVATE -static) # So that the compiler's own DLLs are not needed.
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      target_link_libraries(${target} PRIVATE berth_manifest)
    endif()
  endif()
  if(BERTH_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${BERTH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${BERTH_SANITIZE})
  endif()
endfunction()
