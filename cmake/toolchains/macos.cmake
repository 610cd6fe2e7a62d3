# Builds for macOS with Zig's Clang and LLVM's tools. Set CMAKE_SYSTEM_PROCESSOR to arm64 or x86_64.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 21) # That of macOS 12.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR)
string(REPLACE arm64 aarch64 processor "${CMAKE_SYSTEM_PROCESSOR}")
set(flags -target ${processor}-macos.12.0 -fno-sanitize=undefined -g0)
if(processor STREQUAL x86_64)
  list(APPEND flags -mevex512) # Zig turns it off by name, so -mavx512f alone would not do.
endif()
set(CMAKE_C_COMPILER zig cc ${flags})
set(CMAKE_CXX_COMPILER zig c++ ${flags})
find_program(CMAKE_AR llvm-ar)
find_program(CMAKE_RANLIB llvm-ranlib)
find_program(CMAKE_INSTALL_NAME_TOOL NAMES llvm-install-name-tool llvm-install-name-tool-14)
set(CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
