# What is installed besides the program, and the settings for `cpack -G DEB` and `-G RPM`.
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
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_LICENSE MIT)
if(BUILDPROF_STATIC)
  string(APPEND CPACK_RPM_PACKAGE_LICENSE " AND LGPL-2.1-or-later")
endif()
# These folders belong to other packages.
foreach(folder man man/man1 man/man5 bash-completion bash-completion/completions fish
               fish/vendor_completions.d zsh zsh/site-functions)
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/${folder})
endforeach()
# The program is stripped already, perhaps for another processor than rpm's tools know.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
