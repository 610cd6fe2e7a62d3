# The berth program, and the code that it shares with berth-bench. Both use only the public API, and base/.

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c ${berth_system}/*.c)
add_library(berth_cli_common STATIC ${common_sources})
berth_configure(berth_cli_common)
target_link_libraries(berth_cli_common PUBLIC berth berth_base berth_external::jansson m)

file(GLOB model_sources CONFIGURE_DEPENDS model/*.c)
add_library(berth_commands OBJECT main.c job/launcher.c ${model_sources}
            commands/devices.c commands/explain.c commands/summary.c commands/tune.c)
berth_configure(berth_commands)
target_link_libraries(berth_commands PUBLIC berth_cli_common)
if(BERTH_WITH_IO)
  file(GLOB file_sources CONFIGURE_DEPENDS data/*.c results/*.c training/*.c)
  target_sources(berth_commands PRIVATE ${file_sources} progress.c
                 commands/evaluate.c commands/predict.c commands/train.c commands/verify.c)
  target_compile_definitions(berth_commands PRIVATE _XOPEN_SOURCE=700) # For PATH_MAX.
  target_link_libraries(berth_commands PUBLIC berth::io)
endif()

function(berth_program target name job)
  add_executable(${target} ${job})
  berth_configure(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE berth_commands ${ARGN})
endfunction()

berth_program(berth_cli berth job/job_alone.c)
if(BERTH_WITH_MPI)
  berth_program(berth_cli_mpi berth-mpi job/job_mpi.c berth::mpi)
endif()
