# What is installed besides the program, and the settings for `cpack -G DEB`.
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The buildprof project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "buildprof records the processes and file accesses of any build, without root
or a plugin, as a trace for the Perfetto UI. It reports the critical path,
predicts what would make the build faster, and compares builds in CI.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "curl, unzip")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gh, xdg-utils")
include(CPack)
