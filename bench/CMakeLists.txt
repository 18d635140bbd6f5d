# Built only by bench/run, so that nothing else needs libpq.
pkg_check_modules(BIZID_LIBPQ QUIET IMPORTED_TARGET libpq)
if(BIZID_LIBPQ_FOUND)
  file(GLOB bench_sources CONFIGURE_DEPENDS bench/driver/*.c)
  add_executable(bench_driver EXCLUDE_FROM_ALL ${bench_sources})
  target_compile_options(bench_driver PRIVATE ${BIZID_WARNINGS})
  # The shared library, as users link it, so that no call is inlined.
  target_link_libraries(bench_driver PRIVATE bizid_shared PkgConfig::BIZID_DEPS
                                             PkgConfig::BIZID_LIBPQ Threads::Threads)
endif()
