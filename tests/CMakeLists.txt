pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

get_filename_component(shared_default ${PROJECT_SOURCE_DIR}/../shared ABSOLUTE)
set(BUILDPROF_SHARED ${shared_default} CACHE PATH "Folder with the public samples and Perfetto")

set(test_environment
    BUILDPROF_BUILD=${PROJECT_BINARY_DIR}
    BUILDPROF_SOURCE=${PROJECT_SOURCE_DIR}
    BUILDPROF_SHARED=${BUILDPROF_SHARED}
    PYTHONDONTWRITEBYTECODE=1
    G_SLICE=always-malloc
    ASAN_OPTIONS=abort_on_error=1
    UBSAN_OPTIONS=print_stacktrace=1)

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
foreach(test ${unit_tests})
  add_test(NAME ${test} COMMAND ${test} --jobs 1)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
endforeach()

file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script ${e2e_tests})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME e2e_${name} COMMAND Python3::Interpreter ${script})
  set_tests_properties(e2e_${name} PROPERTIES ENVIRONMENT "${test_environment}"
                       SKIP_RETURN_CODE 77 TIMEOUT 1200)
endforeach()
