pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)

buildprof_library(importers)
target_link_libraries(importers PUBLIC model PkgConfig::ZLIB PkgConfig::EXPAT PkgConfig::JSON_C)
# New releases of Expat deprecate its functions for positions, in favour of some that old ones lack.
set_source_files_properties(xctrace/rows.c xctrace/xctrace.c
                            PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
