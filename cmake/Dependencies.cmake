# Finds the libraries that Berth links. The installed package uses it too, for the static libraries.

# Makes the target berth_external::<library>, if it is there. These are found by their files: Debian's
# CMake package for oneDNN also demands OpenCL's library, and libzip's demands its tools. Debian keeps
# HDF5 in a folder of its own.
function(berth_find_library library)
  string(TOUPPER ${library} upper)
  find_library(BERTH_${upper}_LIBRARY ${library} PATH_SUFFIXES ${library}/serial)
  mark_as_advanced(BERTH_${upper}_LIBRARY)
  set(found ${BERTH_${upper}_LIBRARY})
  set(folder "")
  if(ARGC GREATER 1) # A header that is needed too.
    find_path(BERTH_${upper}_INCLUDE_DIR ${ARGV1} PATH_SUFFIXES ${library}/serial)
    mark_as_advanced(BERTH_${upper}_INCLUDE_DIR)
    set(folder ${BERTH_${upper}_INCLUDE_DIR})
    if(NOT folder)
      set(found OFF)
    endif()
  endif()
  if(found AND NOT TARGET berth_external::${library})
    add_library(berth_external::${library} UNKNOWN IMPORTED)
    set_target_properties(berth_external::${library} PROPERTIES
      IMPORTED_LOCATION ${found} INTERFACE_INCLUDE_DIRECTORIES "${folder}")
  endif()
endfunction()
