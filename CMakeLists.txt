cmake_minimum_required(VERSION 3.21)
project(bizid VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(BIZID_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Werror)
add_compile_definitions(_GNU_SOURCE)

include(cmake/Embed.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BIZID_DEPS REQUIRED IMPORTED_TARGET glib-2.0 sqlite3 hiredis openssl jansson)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/base/*.c src/format/*.c src/store/*.c
     src/issue/*.c src/manage/*.c)
add_library(bizid_objects OBJECT ${library_sources})
target_include_directories(bizid_objects PUBLIC include PRIVATE src)
target_compile_options(bizid_objects PRIVATE ${BIZID_WARNINGS})
target_link_libraries(bizid_objects PUBLIC PkgConfig::BIZID_DEPS Threads::Threads)
include(src/store/redis/scripts/scripts.cmake OPTIONAL)

add_library(bizid_static STATIC)
target_link_libraries(bizid_static PUBLIC bizid_objects)
set_target_properties(bizid_static PROPERTIES OUTPUT_NAME bizid)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
endif()
