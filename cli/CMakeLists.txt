pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent)

# All but main() is a library, so that unit tests can link it.
buildprof_library(cli EXCLUDE "^main\\.c$")
target_link_libraries(cli PUBLIC recorder importers history timeline render tracefmt
                                 PkgConfig::EVENT)

add_executable(buildprof main.c)
target_link_libraries(buildprof PRIVATE cli)
# Bound lazily, each function would be looked up again in every process that a recording forks.
target_link_options(buildprof PRIVATE LINKER:-z,now)
set_target_properties(buildprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS buildprof)
