# Each example is a program here, and tests/examples/ runs them.

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()

function(berth_example name sources)
  if(sources MATCHES "\\.cpp$" AND NOT CMAKE_CXX_COMPILER)
    return()
  endif()
  add_executable(example_${name} ${sources})
  berth_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE berth::berth m ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY berth_examples example_${name})
endfunction()

berth_example(mlp mlp.c)
berth_example(custom_loop custom_loop.c)
berth_example(ledger ledger.c)
berth_example(backend "backend/main.c;backend/loops.c")
berth_example(worker_thread worker_thread.cpp Threads::Threads)
if(BERTH_WITH_IO)
  berth_example(cnn cnn.cpp berth::io)
  berth_example(fine_tune fine_tune.c berth::io)
endif()

set_source_files_properties(backend/loops.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

# The same backend as a module, which the conformance suite can load.
add_library(example_loops MODULE backend/loops.c)
berth_configure(example_loops)
set_target_properties(example_loops PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(example_loops PRIVATE berth::berth m)
