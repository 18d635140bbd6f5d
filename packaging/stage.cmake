# Run by CPack on the staged files: adds what the .deb has beyond `make install`.
set(root ${CPACK_TEMPORARY_INSTALL_DIRECTORY})
set(here ${CMAKE_CURRENT_LIST_DIR})
file(COPY ${here}/bizid.service DESTINATION ${root}/usr/lib/systemd/system)
file(COPY ${here}/sysusers.d DESTINATION ${root}/usr/lib)
# It may come to hold passwords and tokens.
file(COPY ${here}/default/bizid DESTINATION ${root}/etc/default FILE_PERMISSIONS OWNER_READ OWNER_WRITE)
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${root}/usr/share/man/man1/bizid.1 COMMAND_ERROR_IS_FATAL ANY)
