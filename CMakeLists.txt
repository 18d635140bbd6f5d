cmake_minimum_required(VERSION 3.21)

file(STRINGS include/bizid/bizid.h version_line REGEX "define BIZID_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(bizid VERSION ${version} LANGUAGES C DESCRIPTION "Business numbers that never repeat")

option(BIZID_COMMAND "Build the command, which needs libuv and libmicrohttpd" ${PROJECT_IS_TOP_LEVEL})
option(BIZID_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Embed.cmake)

set(BIZID_MODULES glib-2.0 sqlite3 hiredis openssl jansson)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BIZID_DEPS REQUIRED IMPORTED_TARGET GLOBAL ${BIZID_MODULES})

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/base/*.c src/format/*.c src/store/*.c
     src/issue/*.c src/catalog/*.c src/client/*.c src/admin/*.c)
add_library(bizid_objects OBJECT ${library_sources})
target_include_directories(bizid_objects PRIVATE include src)
target_compile_options(bizid_objects PRIVATE ${BIZID_WARNINGS})
target_link_libraries(bizid_objects PRIVATE PkgConfig::BIZID_DEPS Threads::Threads)
include(src/store/redis/lua/scripts.cmake)

add_library(bizid_static STATIC $<TARGET_OBJECTS:bizid_objects>)
target_link_libraries(bizid_static PUBLIC PkgConfig::BIZID_DEPS Threads::Threads m)
set_target_properties(bizid_static PROPERTIES EXPORT_NAME static)
add_library(bizid::static ALIAS bizid_static)

add_library(bizid_shared SHARED $<TARGET_OBJECTS:bizid_objects>)
target_link_libraries(bizid_shared PRIVATE PkgConfig::BIZID_DEPS Threads::Threads m)
# The library's threads run its code until bizid_close(), so dlclose() must leave it mapped.
target_link_options(bizid_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(bizid_shared PROPERTIES EXPORT_NAME bizid VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(bizid::bizid ALIAS bizid_shared)

foreach(library bizid_static bizid_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME bizid)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

if(BIZID_COMMAND)
  file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
  add_executable(bizid_command ${command_sources})
  target_include_directories(bizid_command PRIVATE src)
  target_compile_options(bizid_command PRIVATE ${BIZID_WARNINGS})
  target_link_libraries(bizid_command PRIVATE bizid_static)
  set_target_properties(bizid_command PROPERTIES OUTPUT_NAME bizid)
  include(src/server/server.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
  include(packaging/deb.cmake)
  enable_testing()
  add_subdirectory(tests)
  include(bench/CMakeLists.txt)
endif()
