# The comparisons with Keras. Those on the committed fixtures are tests; scripts/check-keras has the
# rest.

set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)

foreach(program compare coverage built adapt)
  berth_test_program(keras_${program} ${program}.c case_file.c case_run.c custom_objects.c)
  target_sources(keras_${program} PRIVATE $<TARGET_OBJECTS:berth_io_objects>)
  target_link_libraries(keras_${program} PRIVATE ${berth_io_libraries})
  set_target_properties(keras_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()

berth_test(keras/coverage keras_coverage ${fixtures})
berth_test(keras/adapt keras_adapt ${fixtures})
foreach(backend ${backends})
  berth_test(keras/${backend} keras_compare ${backend} ${fixtures})
endforeach()
