# Compiler and linker settings.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Abseil and Protobuf are packaged with NDEBUG, and their headers must agree.
set(CMAKE_CXX_FLAGS_DEBUG "-g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")

# Some packages add -pthread. Every target gets it, so that all match the precompiled headers.
add_compile_options(-pthread -ffunction-sections -fdata-sections)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(SAMERIG_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Mangle names as the packaged libraries do, and let ccache keep the PCH.
  add_compile_options(-fclang-abi-compat=17 "SHELL:-Xclang -fno-pch-timestamp")
else()
  # GCC 12 reports these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(SAMERIG_SANITIZE)
  add_compile_options(-fsanitize=${SAMERIG_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SAMERIG_SANITIZE})
endif()
if(SAMERIG_SANITIZE MATCHES thread)
  # With this macro Protobuf's maps gain two fields, which the packaged library lacks.
  add_compile_options(-U__SANITIZE_THREAD__)
endif()

find_program(SAMERIG_MOLD mold)
if(SAMERIG_MOLD)
  # A forked mold may still hold a program open when the build runs it.
  add_link_options(-fuse-ld=mold LINKER:--no-fork)
endif()

find_program(SAMERIG_CCACHE ccache)
if(SAMERIG_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_DEPEND=1 CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${SAMERIG_CCACHE})
endif()
