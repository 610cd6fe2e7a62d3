# What `cmake --install` gives. It finds its own files by relative paths, so it works from any prefix.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(berth_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
set(berth_staging_dir ${PROJECT_BINARY_DIR}/package)

# All that is installed, and none of the tests.
add_custom_target(berth_installed)

# Has programs or shared libraries that are installed in `folder` find Berth's libraries.
#
# CMake pads a RUNPATH that it is to rewrite on installing with empty entries, which the loader takes
# for the current folder. So each is linked once, with a RUNPATH that serves in the build tree too.
function(berth_find_own_libraries folder)
  add_dependencies(berth_installed ${ARGN})
  if(WIN32)
    return()
  endif()
  file(RELATIVE_PATH way ${folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(APPLE)
    set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "@loader_path/${way}")
    return()
  endif()
  set(paths "$ORIGIN/${way}")
  if(way AND CMAKE_CONFIGURATION_TYPES)
    list(APPEND paths "$ORIGIN/../../lib/$<CONFIG>")
  elseif(way)
    list(APPEND paths "$ORIGIN/../lib")
  endif()
  set_target_properties(${ARGN} PROPERTIES
    INSTALL_RPATH "${paths}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# The flags that link what a static library needs.
function(berth_private_flags target result)
  get_target_property(needs ${target} LINK_LIBRARIES)
  list(FILTER needs EXCLUDE REGEX "^(berth_static|MPI::|::@)")
  set(flags "")
  foreach(need ${needs})
    if(need MATCHES "^berth_external::")
      get_target_property(need ${need} IMPORTED_LOCATION)
    endif()
    if(need STREQUAL "Threads::Threads")
      list(APPEND flags -pthread)
    elseif(IS_ABSOLUTE ${need})
      get_filename_component(folder ${need} DIRECTORY)
      get_filename_component(file ${need} NAME_WE)
      string(REGEX REPLACE "^lib" "-l" flag ${file})
      if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES OR need MATCHES omp)
        list(APPEND flags -L${folder})
      endif()
      list(APPEND flags ${flag})
    else()
      list(APPEND flags -l${need})
    endif()
  endforeach()
  list(JOIN flags " " flags)
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(berth_install_library name component description requires)
  foreach(target ${name} ${name}_static)
    install(TARGETS ${target} EXPORT ${target} COMPONENT ${component}
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${target} NAMESPACE berth:: DESTINATION ${berth_package_dir}
            COMPONENT ${component} FILE ${target}.targets.cmake)
  endforeach()
  berth_find_own_libraries(${CMAKE_INSTALL_FULL_LIBDIR} ${name})
  add_dependencies(berth_installed ${name}_static)

  set(own_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_libraries ${own_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH to_headers ${own_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  berth_private_flags(${name}_static private_flags)
  configure_file(cmake/berth.pc.in ${berth_staging_dir}/${name}.pc @ONLY)
  install(FILES ${berth_staging_dir}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT ${component})
endfunction()

berth_install_library(berth berth "${PROJECT_DESCRIPTION}" "")
install(DIRECTORY include/berth TYPE INCLUDE COMPONENT berth PATTERN mpi.h EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/berth RENAME copyright COMPONENT berth)
if(BERTH_WITH_IO)
  berth_install_library(berth-io berth "Keras files and data files for Berth" berth)
endif()
if(BERTH_WITH_MPI)
  berth_install_library(berth-mpi mpi "Training with Berth across machines; compile with mpicc" berth)
  install(FILES include/berth/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/berth COMPONENT mpi)
endif()

configure_file(cmake/berth-config.cmake.in ${berth_staging_dir}/berth-config.cmake @ONLY)
write_basic_package_version_file(${berth_staging_dir}/berth-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${berth_staging_dir}/berth-config.cmake ${berth_staging_dir}/berth-config-version.cmake
              cmake/Dependencies.cmake
        DESTINATION ${berth_package_dir} COMPONENT berth)

if(BERTH_WITH_PROGRAMS)
  install(TARGETS berth_cli berth-bench COMPONENT berth)
  berth_find_own_libraries(${CMAKE_INSTALL_FULL_BINDIR} berth_cli berth-bench)
endif()
if(BERTH_WITH_PROGRAMS AND BERTH_WITH_MPI)
  install(TARGETS berth_cli_mpi COMPONENT mpi)
  berth_find_own_libraries(${CMAKE_INSTALL_FULL_BINDIR} berth_cli_mpi)
endif()

# The man page takes its options from the programs, which a cross-build cannot run.
if(BERTH_WITH_PROGRAMS AND NOT CMAKE_CROSSCOMPILING)
  set(berth_launcher "")
  if(CMAKE_SKIP_RPATH OR CMAKE_SKIP_INSTALL_RPATH)
    set(berth_launcher ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=$<TARGET_FILE_DIR:berth>)
  endif()
  add_custom_command(
    OUTPUT ${berth_staging_dir}/berth.1
    COMMAND ${berth_launcher} ${CMAKE_COMMAND}
            -DBERTH=$<TARGET_FILE:berth_cli> -DBENCH=$<TARGET_FILE:berth-bench>
            -DVERSION=${PROJECT_VERSION} -DTEMPLATE=${PROJECT_SOURCE_DIR}/docs/berth.1.in
            -DPAGE=${berth_staging_dir}/berth.1 -P ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake
    DEPENDS berth_cli berth-bench docs/berth.1.in cmake/ManPage.cmake
    VERBATIM)
  add_custom_target(berth_man_page ALL DEPENDS ${berth_staging_dir}/berth.1)
  add_dependencies(berth_installed berth_man_page)
  file(CONFIGURE OUTPUT ${berth_staging_dir}/berth-bench.1 CONTENT ".so man1/berth.1\n")
  install(FILES ${berth_staging_dir}/berth.1 ${berth_staging_dir}/berth-bench.1
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT berth)
endif()
