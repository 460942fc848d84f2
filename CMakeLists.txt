cmake_minimum_required(VERSION 3.22)
project(buildprof VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Records any Linux build and shows where the time went")

include(CTest)
include(GNUInstallDirs)

option(BUILDPROF_WERROR "Treat warnings as errors" OFF)
option(BUILDPROF_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BUILDPROF_FUZZ "Build the libFuzzer targets (needs Clang; implies the sanitizers)" OFF)
option(BUILDPROF_STATIC "Link every library statically" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)
# GCC's plain -Wshadow objects to a variable named after its type, as in `struct graph *graph`.
add_compile_options($<IF:$<C_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>)
if(BUILDPROF_WERROR)
  add_compile_options(-Werror)
endif()

find_package(PkgConfig REQUIRED)
if(BUILDPROF_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  set(PKG_CONFIG_ARGN --static)
  add_link_options(-static)
endif()
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)

# What every part of the product shares. Probes do without it, since the sanitizers' own system
# calls would show in their recordings.
add_library(common INTERFACE)
target_include_directories(common INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(common INTERFACE BUILDPROF_VERSION="${PROJECT_VERSION}"
                                            GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68)
target_link_libraries(common INTERFACE PkgConfig::GLIB m)
if(BUILDPROF_SANITIZE OR BUILDPROF_FUZZ)
  target_compile_options(common INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all
                                          -fno-omit-frame-pointer)
  target_link_options(common INTERFACE -fsanitize=address,undefined)
endif()
if(BUILDPROF_FUZZ)
  target_compile_options(common INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Makes one library of the C files in and below the calling folder, less those that match EXCLUDE.
function(buildprof_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" EXCLUDE "")
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
  if(library_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${library_EXCLUDE})
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC common)
endfunction()

foreach(folder base model tracefmt recorder importers analysis history timeline render cli man
               completions)
  add_subdirectory(${folder})
endforeach()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
include(packaging/package.cmake)
