pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(CAP REQUIRED IMPORTED_TARGET libcap)

buildprof_library(recorder)
target_link_libraries(recorder PUBLIC model PkgConfig::SECCOMP PkgConfig::CAP)
