# Nothing here is built by default. The targets `tools`, `unit_tests`, `thread_tests` and `fuzzers`
# each build one kind of program.
function(bizid_test_programs group pattern)
  add_custom_target(${group})
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  set(names "")
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL "${source}")
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src" .)
    target_link_libraries(${name} PRIVATE bizid_static ${ARGN})
    add_dependencies(${group} ${name})
    list(APPEND names ${name})
  endforeach()
  set(${group} ${names} PARENT_SCOPE)
endfunction()

bizid_test_programs(tools tools/*.c)

if(BIZID_FUZZ)
  bizid_test_programs(fuzzers fuzz/fuzz_*.c -fsanitize=fuzzer)
  target_sources(fuzz_resp PRIVATE ../src/server/resp/parser.c)
endif()

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

# Each unit/test_*.c is one cmocka program, and may use anything in support/.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(support PRIVATE "${PROJECT_SOURCE_DIR}/src" .)
target_link_libraries(support PUBLIC bizid_static PkgConfig::CMOCKA)

bizid_test_programs(unit_tests unit/test_*.c support)
add_custom_target(thread_tests)
foreach(name IN LISTS unit_tests)
  add_test(NAME ${name} COMMAND ${name})
  if(name MATCHES "_threads$")
    add_dependencies(thread_tests ${name})
  endif()
endforeach()
