file(GLOB bench_sources CONFIGURE_DEPENDS *.c ops/*.c ${berth_system}/*.c)
add_executable(berth-bench ${bench_sources})
berth_configure(berth-bench)
target_compile_definitions(berth-bench PRIVATE _DEFAULT_SOURCE) # For wait4().
target_link_libraries(berth-bench PRIVATE berth_cli_common)
target_include_directories(berth-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
if(BERTH_WITH_OPENCL)
  target_include_directories(berth-bench SYSTEM PRIVATE ${BERTH_OPENCL_INCLUDE_DIR})
endif()
if(BERTH_WITH_IO)
  target_link_libraries(berth-bench PRIVATE berth::io)
endif()

# The program behind the bundle's `run`.
file(GLOB check_sources CONFIGURE_DEPENDS card/*.c card/${berth_system}/*.c)
add_executable(berth-check ${check_sources} ${berth_system}/host.c)
berth_configure(berth-check)
target_link_libraries(berth-check PRIVATE berth_cli_common)
target_include_directories(berth-check PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
