add_executable(berth-bench main.c measure.c peer.c random_data.c results.c)
berth_configure(berth-bench)
target_link_libraries(berth-bench PRIVATE berth_cli_common)
