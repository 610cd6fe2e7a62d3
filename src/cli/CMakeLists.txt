# The berth program, and the code that it shares with berth-bench. Both use only the public API.

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(berth_cli_common STATIC ${common_sources})
berth_configure(berth_cli_common)
target_include_directories(berth_cli_common PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(berth_cli_common PUBLIC berth berth_external::jansson m)

add_executable(berth_cli main.c devices.c explain.c load.c names.c session.c summary.c
               training_flags.c tune.c)
berth_configure(berth_cli)
set_target_properties(berth_cli PROPERTIES OUTPUT_NAME berth)
target_link_libraries(berth_cli PRIVATE berth_cli_common)
if(BERTH_WITH_IO)
  target_sources(berth_cli PRIVATE checkpoints.c data.c data_files.c evaluate.c interruption.c
                 predict.c prediction_table.c progress.c report.c train.c verdict.c verify.c)
  target_compile_definitions(berth_cli PRIVATE _XOPEN_SOURCE=700) # For SA_RESTART.
  target_link_libraries(berth_cli PRIVATE berth::io)
endif()
