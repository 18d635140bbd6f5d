set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)
add_link_options(LINKER:--as-needed)

set(BIZID_WARNINGS -Wall -Wextra -Wconversion -Wshadow)
if(BIZID_WERROR)
  list(APPEND BIZID_WARNINGS -Werror)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_C_FLAGS)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-fno-plt -fno-semantic-interposition -fstack-protector-strong)
  add_link_options(LINKER:-z,relro,-z,now)
  # Fat objects hold machine code too, so the static library links with any compiler.
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-flto=auto -ffat-lto-objects)
    add_link_options(-flto=auto)
  endif()
endif()
