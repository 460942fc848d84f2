pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)

buildprof_library(importers)
target_link_libraries(importers PUBLIC model PkgConfig::ZLIB PkgConfig::EXPAT PkgConfig::JSON_C)
