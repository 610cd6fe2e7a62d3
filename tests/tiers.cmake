# Registers tests, each in the tier that tiers.txt gives it. The tier is its CTest label.

set(tier_table ${CMAKE_CURRENT_LIST_DIR}/tiers.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tier_table})
file(STRINGS ${tier_table} tier_rows REGEX "^[^#]")
foreach(row ${tier_rows})
  if(NOT row MATCHES "^([^ ]+) +(quick|ci|full) +([0-9.]+)$")
    message(FATAL_ERROR "${tier_table} has a bad row: ${row}")
  endif()
  set(tier_of_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
  set(seconds_of_${CMAKE_MATCH_1} ${CMAKE_MATCH_3})
endforeach()

# Drivers and their checkers report on the standard streams, and then let the program succeed.
# With no cache a GPU's self-test would run in every context, so only its own tests turn it on.
function(berth_add_test name test_backends environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  list(JOIN test_backends "," test_backends)
  list(PREPEND environment BERTH_CACHE_DIR=off BERTH_DEVICE= BERTH_VISIBLE_DEVICES= BERTH_SELF_TEST=off
       NODEVICE_SELECT=1 BERTH_TEST_BACKENDS=${test_backends})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 3600
    LABELS quick
    FAIL_REGULAR_EXPRESSION
      "Validation (Error|Warning|Performance);VUID-;SYNC-HAZARD;Sanitizer;runtime error"
    ENVIRONMENT "${environment}")
  if(DEFINED tier_of_${name})
    set_tests_properties(${name} PROPERTIES LABELS ${tier_of_${name}} COST ${seconds_of_${name}})
  endif()
endfunction()

# berth_test(<name> <command>... [ENVIRONMENT <variable>=<value>...])
#
# If the table has a row gpu/<name>, that test runs on every backend, and <name> on the CPU alone.
function(berth_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" ENVIRONMENT)
  set(own_backends ${backends})
  if(DEFINED tier_of_gpu/${name} AND NOT backends STREQUAL cpu)
    berth_add_test(gpu/${name} "${backends}" "${given_ENVIRONMENT}" ${given_UNPARSED_ARGUMENTS})
    set(own_backends cpu)
  endif()
  if(DEFINED tier_of_gpu/${name} AND (BERTH_WITH_VULKAN OR BERTH_WITH_OPENCL))
    list(PREPEND given_ENVIRONMENT BERTH_VISIBLE_DEVICES=cpu,loops,mirror,sim)
  endif()
  berth_add_test(${name} "${own_backends}" "${given_ENVIRONMENT}" ${given_UNPARSED_ARGUMENTS})
endfunction()
