pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)

# All but main() is a library, so that unit tests can link it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(cli STATIC ${sources})
target_compile_definitions(cli PUBLIC BUILDPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(cli PUBLIC recorder importers analysis tracefmt PkgConfig::EVENT
                                 PkgConfig::JSON_C)

add_executable(buildprof main.c)
target_link_libraries(buildprof PRIVATE cli)
set_target_properties(buildprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS buildprof)
