pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.24)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# The program makes its tables from the same files that are installed for people to read.
set(generated ${PROJECT_BINARY_DIR}/generated)
foreach(schema sqlite clickhouse)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS store/${schema}.sql)
  file(READ store/${schema}.sql bytes HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
  file(CONFIGURE OUTPUT ${generated}/${schema}_schema.h
       CONTENT "static const char ${schema}_schema[] = {${bytes} 0};\n")
endforeach()

buildprof_library(history)
target_include_directories(history SYSTEM PRIVATE ${generated})
target_link_libraries(history PUBLIC analysis PkgConfig::SQLITE PkgConfig::ZSTD)
install(FILES store/sqlite.sql store/clickhouse.sql store/clickhouse_cluster.sql
        DESTINATION ${CMAKE_INSTALL_DATADIR}/buildprof)
