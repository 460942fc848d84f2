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
set(stub_compiler ${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1} -I${PROJECT_SOURCE_DIR})
if(CMAKE_C_COMPILER_TARGET)
  list(APPEND stub_compiler --target=${CMAKE_C_COMPILER_TARGET})
endif()
if(CMAKE_SYSROOT)
  list(APPEND stub_compiler --sysroot=${CMAKE_SYSROOT})
endif()
list(TRANSFORM GLIB_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE glib_includes)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  set(frame_limit -Werror=frame-larger-than= -Wframe-larger-than=320)
else()
  set(frame_limit -Werror=frame-larger-than=320)
endif()
set(x86_64_stub_flags -fcf-protection=none)
# In the tiny model, no address depends on the page that the code is in.
set(aarch64_stub_flags -march=armv8.1-a -mcmodel=tiny -mbranch-protection=none -mno-outline-atomics)
set(stub ${CMAKE_CURRENT_SOURCE_DIR}/stub)
file(GLOB stub_inputs stub/* sys/file_status.h sys/open_rules.h ../model/event.h)
add_custom_command(
  OUTPUT stub.bin
  COMMAND ${stub_compiler} -E -P -x c ${stub}/image.ld -o stub.ld
  COMMAND ${stub_compiler} -Os -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE ${glib_includes}
          -ffreestanding -fPIE -mgeneral-regs-only -fno-stack-protector -fno-stack-clash-protection
          -fno-asynchronous-unwind-tables -fomit-frame-pointer ${frame_limit}
          ${${CMAKE_SYSTEM_PROCESSOR}_stub_flags} -nostdlib -static -Wl,-T,stub.ld,--build-id=none,-e,0
          ${stub}/${CMAKE_SYSTEM_PROCESSOR}_entry.S ${stub}/stub.c -o stub.elf
  COMMAND ${CMAKE_OBJCOPY} -O binary -j .image stub.elf stub.bin
  DEPENDS ${stub_inputs})
set_source_files_properties(
  arch/${CMAKE_SYSTEM_PROCESSOR}_image.S
  PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/stub.bin
             COMPILE_DEFINITIONS STUB_IMAGE="${CMAKE_CURRENT_BINARY_DIR}/stub.bin")
