pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)

buildprof_library(model)
target_link_libraries(model PUBLIC ${IBERTY_LIBRARY} PkgConfig::ZLIB)
