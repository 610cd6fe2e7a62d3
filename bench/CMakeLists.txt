file(GLOB bench_sources CONFIGURE_DEPENDS *.c)
add_executable(berth-bench ${bench_sources})
berth_configure(berth-bench)
target_compile_definitions(berth-bench PRIVATE _DEFAULT_SOURCE _DARWIN_C_SOURCE) # For wait4().
target_link_libraries(berth-bench PRIVATE berth_cli_common)
if(BERTH_WITH_IO)
  target_link_libraries(berth-bench PRIVATE berth::io)
endif()
