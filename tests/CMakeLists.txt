pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
find_package(Threads REQUIRED)

option(BUILDPROF_COVERAGE "Count the lines that run, for gcovr (needs GCC)" OFF)
if(BUILDPROF_COVERAGE)
  add_library(coverage STATIC coverage.c)
  target_link_libraries(common INTERFACE coverage)
  target_link_options(common INTERFACE --coverage LINKER:--wrap=_exit)
  # GCC would save the counters before a built-in exec, where the recording would show it.
  target_compile_options(common INTERFACE --coverage -fprofile-update=atomic
                                          -fno-builtin-execv -fno-builtin-execve -fno-builtin-execvp)
endif()

# Makes a program of each C file below FOLDER that matches PATTERN, in the build's FOLDER.
function(buildprof_programs folder pattern targets_variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/${pattern})
  set(targets)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${folder}_${name} ${source})
    set_target_properties(${folder}_${name} PROPERTIES
                          OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
    target_link_libraries(${folder}_${name} PRIVATE ${ARGN})
    list(APPEND targets ${folder}_${name})
  endforeach()
  set(${targets_variable} ${targets} PARENT_SCOPE)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC cli)

if(BUILDPROF_FUZZ)
  buildprof_programs(fuzz *.c fuzzers test_support -fsanitize=fuzzer)
  add_custom_target(fuzzers DEPENDS ${fuzzers})
  return()
endif()

buildprof_programs(probes *.c probes Threads::Threads)
buildprof_programs(bench *.c bench_tools test_support)
buildprof_programs(unit test_*.c unit_tests test_support PkgConfig::CRITERION)

# ctest has the unit tests. pytest runs the end-to-end tests, as scripts/test shows.
set(test_environment
    BUILDPROF_SOURCE=${PROJECT_SOURCE_DIR}
    G_SLICE=always-malloc
    ASAN_OPTIONS=abort_on_error=1
    UBSAN_OPTIONS=print_stacktrace=1)
foreach(test ${unit_tests})
  add_test(NAME ${test} COMMAND ${test} --jobs 1)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
endforeach()

# What scripts/test-vm runs.
file(GLOB recorder_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit/recorder unit/recorder/*.c)
list(TRANSFORM recorder_tests REPLACE "(.*)\\.c" "unit_\\1")
add_custom_target(recorder_tests DEPENDS buildprof ${probes} ${recorder_tests})
