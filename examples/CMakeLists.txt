set(examples graph)
if(BERTH_WITH_IO)
  list(APPEND examples mlp)
endif()

foreach(name ${examples})
  add_executable(example_${name} ${name}.c)
  berth_configure(example_${name})
  set_target_properties(example_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(example_${name} PRIVATE berth::berth $<TARGET_NAME_IF_EXISTS:berth::io>)
endforeach()
