pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is one cmocka program, and may use anything in support/.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}" ${support_sources})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src" .)
  target_link_libraries(${name} PRIVATE bizid_static PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
