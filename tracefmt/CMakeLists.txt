pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

buildprof_library(tracefmt)
target_link_libraries(tracefmt PUBLIC model PkgConfig::ZLIB PkgConfig::PROTOBUF_C)
