pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(CAP REQUIRED IMPORTED_TARGET libcap)

file(GLOB arch_sources CONFIGURE_DEPENDS arch/${CMAKE_SYSTEM_PROCESSOR}*.[cS])
if(NOT arch_sources)
  message(FATAL_ERROR "${CMAKE_SYSTEM_PROCESSOR} is not supported: recorder/arch/arch.h lists "
                      "what a processor needs")
endif()

buildprof_library(recorder EXCLUDE "^arch/")
target_sources(recorder PRIVATE ${arch_sources})
target_link_libraries(recorder PUBLIC model PkgConfig::SECCOMP PkgConfig::CAP)
