pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

# The generated code has a folder of its own, where the linter does not take it for ours.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/journal.pb-c.c ${generated}/journal.pb-c.h
                          ${generated}/journal_fields.h
                   COMMAND ${CMAKE_COMMAND} -DPROTO=journal.proto
                           -DHEADER=${generated}/journal_fields.h -P fields.cmake
                   COMMAND ${PROTOC_C} --c_out=${generated} journal.proto
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/journal
                   DEPENDS journal/journal.proto journal/fields.cmake)

buildprof_library(tracefmt)
target_sources(tracefmt PRIVATE ${generated}/journal.pb-c.c)
target_include_directories(tracefmt SYSTEM PUBLIC ${generated})
target_link_libraries(tracefmt PUBLIC model PkgConfig::ZLIB PkgConfig::PROTOBUF_C
                                      PkgConfig::ZSTD ${DEFLATE_LIBRARY})
install(FILES journal/journal.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/buildprof)
