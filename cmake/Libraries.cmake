# Makes each of Berth's libraries, shared and static, from one set of objects.

set(berth_exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# An archive hides nothing, so its objects are first merged into one, in which only the API is global.
# That takes in what they call of berth_base. Where they cannot be merged, libberth.a holds all of that for
# every library, so that no symbol is in two archives.
function(berth_merge_objects name objects result)
  if(name STREQUAL berth)
    set(${result} ${objects} $<TARGET_OBJECTS:berth_base> PARENT_SCOPE)
  else()
    set(${result} ${objects} PARENT_SCOPE)
  endif()
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND CMAKE_OBJCOPY AND NOT BERTH_SANITIZE
     AND NOT CMAKE_INTERPROCEDURAL_OPTIMIZATION AND NOT CMAKE_C_FLAGS MATCHES -flto)
    # A local symbol must not stay in a section group, which a later link could discard.
    execute_process(COMMAND ${CMAKE_LINKER} --help OUTPUT_VARIABLE help ERROR_QUIET)
    string(REGEX MATCH "--force-group-allocation" ungroup "${help}")
    set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}-$<CONFIG>.o)
    add_custom_command(
      OUTPUT ${merged}
      COMMAND ${CMAKE_LINKER} -r ${ungroup} -o ${merged} "${objects}" $<TARGET_FILE:berth_base>
      COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=berth_* ${merged}
      DEPENDS ${objects} berth_base
      COMMENT "Merging the objects of lib${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    set(${result} ${merged} PARENT_SCOPE)
  endif()
endfunction()

# Makes lib<name> as berth::<alias> and berth::<alias>_static. OBJECTS are object libraries, NEEDS are
# libraries that only it sees, and SHOWS are those whose headers its own include. Any other library than
# libberth rests on that one.
function(berth_library name alias)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "OBJECTS;NEEDS;SHOWS")
  list(TRANSFORM given_OBJECTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  berth_merge_objects(${name} "${objects}" merged)
  add_library(${name} SHARED ${objects})
  add_library(${name}_static STATIC ${merged})
  add_dependencies(${name}_static berth_base ${given_OBJECTS})
  target_link_libraries(${name} PRIVATE berth_base)
  foreach(form "" _static)
    set(target ${name}${form})
    berth_configure(${target})
    add_library(berth::${alias}${form} ALIAS ${target})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} EXPORT_NAME ${alias}${form} LINKER_LANGUAGE C)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PUBLIC ${given_SHOWS} PRIVATE ${given_NEEDS})
    if(NOT name STREQUAL berth)
      target_link_libraries(${target} PUBLIC berth${form})
    endif()
  endforeach()
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${berth_exports})
  # The script picks from all symbols, which MinGW offers unasked only if no object exports its own.
  if(NOT APPLE)
    target_link_options(${name} PRIVATE LINKER:--version-script=${berth_exports}
                        $<$<BOOL:${MINGW}>:LINKER:--export-all-symbols>)
  endif()
  if(NOT BERTH_WITH_INSTALL)
    set_target_properties(${name}_static PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()
