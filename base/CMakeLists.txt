pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

buildprof_library(base)
target_link_libraries(base PUBLIC PkgConfig::ZLIB)
