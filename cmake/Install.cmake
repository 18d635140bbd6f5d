include(CMakePackageConfigHelpers)

install(TARGETS bizid_shared bizid_static EXPORT bizid INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/bizid TYPE INCLUDE)
# Only this very compiler can read its link-time code, and another would refuse the archive.
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_OBJCOPY}\"
              -R .gnu.lto_* -R .gnu.debuglto_*
              \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libbizid.a\")")

# Both descriptions find the prefix from where they are, so that it can be chosen on installing.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bizid)
list(JOIN BIZID_MODULES " " modules)
file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" up_to_prefix "${up_to_prefix}")
configure_file(cmake/bizid.pc.in bizid.pc @ONLY)
configure_file(cmake/bizid-config.cmake.in package/bizid-config.cmake @ONLY)
write_basic_package_version_file(package/bizid-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bizid.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(EXPORT bizid NAMESPACE bizid:: FILE bizid-targets.cmake DESTINATION ${package_dir})

if(NOT BIZID_COMMAND)
  return()
endif()

install(TARGETS bizid_command)

# Installs what the command prints when it is given the remaining arguments.
add_custom_target(bizid_manuals ALL)
function(bizid_install_printed name destination)
  add_custom_command(OUTPUT ${name} COMMAND bizid_command ${ARGN} > ${name} DEPENDS bizid_command)
  target_sources(bizid_manuals PRIVATE ${name})
  install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION ${destination})
endfunction()

bizid_install_printed(bizid.1 ${CMAKE_INSTALL_MANDIR}/man1 help --man)
bizid_install_printed(bizid.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
bizid_install_printed(bizid.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
bizid_install_printed(_bizid ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
