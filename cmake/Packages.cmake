# CPack's Debian packages: berth, and apart from it berth-mpi, so that only those who want MPI get it.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME berth)
set(CPACK_PACKAGE_CONTACT "The Berth developers" CACHE STRING "The packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

set(CPACK_DEBIAN_BERTH_PACKAGE_NAME berth)
set(CPACK_DEBIAN_BERTH_DESCRIPTION "The libraries, their headers, and the programs berth and berth-bench.")
# The loaders are opened at run time, where dpkg cannot see them. The rest are for the static libraries.
set(CPACK_DEBIAN_BERTH_PACKAGE_RECOMMENDS "libvulkan1, ocl-icd-libopencl1, mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_BERTH_PACKAGE_SUGGESTS
    "opencl-icd, libdnnl-dev, zlib1g-dev, libzip-dev, libjansson-dev, libcsv-dev, libpng-dev, libjpeg-dev, libgif-dev, libwebp-dev, libexif-dev")

set(CPACK_DEBIAN_MPI_PACKAGE_NAME berth-mpi)
set(CPACK_DEBIAN_MPI_DESCRIPTION "Training across machines through MPI.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "berth (= ${PROJECT_VERSION}), openmpi-bin")
set(CPACK_DEBIAN_MPI_PACKAGE_SUGGESTS libopenmpi-dev)

include(CPack)
