pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(CAP REQUIRED IMPORTED_TARGET libcap)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

file(GLOB arch_sources CONFIGURE_DEPENDS arch/${CMAKE_SYSTEM_PROCESSOR}*.[cS])
if(NOT arch_sources)
  message(FATAL_ERROR "${CMAKE_SYSTEM_PROCESSOR} is not supported: recorder/arch/arch.h lists "
                      "what a processor needs")
endif()

buildprof_library(recorder EXCLUDE "^(arch|stub)/")
target_sources(recorder PRIVATE ${arch_sources})
target_link_libraries(recorder PUBLIC model PkgConfig::SECCOMP PkgConfig::CAP PkgConfig::XXHASH)

# The stub runs in other programs, so no flag that was meant for ours may reach it.
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/stub/${CMAKE_SYSTEM_PROCESSOR}_entry.S)
  file(GLOB stub_inputs stub/* sys/file_status.h sys/open_rules.h ../model/event.h)
  list(TRANSFORM GLIB_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE glib_includes)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    set(frame_limit -Werror=frame-larger-than= -Wframe-larger-than=320)
  else()
    set(frame_limit -Werror=frame-larger-than=320)
  endif()
  add_custom_command(
    OUTPUT stub.bin
    COMMAND ${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1} -Os -std=gnu11 -D_GNU_SOURCE
            -U_FORTIFY_SOURCE -I${PROJECT_SOURCE_DIR} ${glib_includes} -ffreestanding -fPIE
            -mgeneral-regs-only -fno-stack-protector -fno-stack-clash-protection
            -fcf-protection=none -fno-asynchronous-unwind-tables ${frame_limit}
            -nostdlib -static -Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/stub/image.ld,--build-id=none,-e,0
            ${CMAKE_CURRENT_SOURCE_DIR}/stub/${CMAKE_SYSTEM_PROCESSOR}_entry.S
            ${CMAKE_CURRENT_SOURCE_DIR}/stub/stub.c -o stub.elf
    COMMAND ${CMAKE_OBJCOPY} -O binary -j .image stub.elf stub.bin
    DEPENDS ${stub_inputs})
  set_source_files_properties(
    arch/${CMAKE_SYSTEM_PROCESSOR}_image.S
    PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/stub.bin
               COMPILE_DEFINITIONS STUB_IMAGE="${CMAKE_CURRENT_BINARY_DIR}/stub.bin")
endif()
