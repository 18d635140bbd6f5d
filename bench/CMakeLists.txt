# Built only by bench/run, so that nothing else needs libpq.
pkg_check_modules(BIZID_LIBPQ QUIET IMPORTED_TARGET libpq)
if(BIZID_LIBPQ_FOUND)
  file(GLOB bench_sources CONFIGURE_DEPENDS bench/driver/*.c)
  add_executable(bench_driver EXCLUDE_FROM_ALL ${bench_sources})
  target_compile_options(bench_driver PRIVATE ${BIZID_WARNINGS})
  # At a few nanoseconds a call, a loop that straddles a cache line shows in the result.
  target_compile_options(bench_driver PRIVATE -falign-loops=64)
  target_link_libraries(bench_driver PRIVATE bizid_static PkgConfig::BIZID_LIBPQ)
  add_executable(bench_responder EXCLUDE_FROM_ALL bench/responder.c)
  target_compile_options(bench_responder PRIVATE ${BIZID_WARNINGS})
  add_dependencies(bench_driver bench_responder)
endif()
