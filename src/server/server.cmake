# Adds the server to the command.
pkg_check_modules(BIZID_SERVER_DEPS REQUIRED IMPORTED_TARGET libmicrohttpd libuv)
file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(bizid_command PRIVATE ${server_sources})
target_link_libraries(bizid_command PRIVATE PkgConfig::BIZID_SERVER_DEPS)

set(page "${CMAKE_CURRENT_LIST_DIR}/page")
bizid_embed(bizid_command bz_page_html "${page}/index.html")
bizid_embed(bizid_command bz_page_css "${page}/page.css")
bizid_embed(bizid_command bz_page_js "${page}/words.js" "${page}/page.js")
bizid_embed(bizid_command bz_openapi_json "${CMAKE_CURRENT_LIST_DIR}/http/openapi.json")
