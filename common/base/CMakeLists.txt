pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
samerig_library(base DEPS absl::flat_hash_map absl::flat_hash_set absl::statusor absl::str_format
                absl::strings absl::time absl::cleanup OpenSSL::Crypto PkgConfig::UTF8PROC
                PkgConfig::RE2)
# spdlog has no static library, so its one user takes it header-only.
set_source_files_properties(log.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
set_source_files_properties(install.cc PROPERTIES
                            COMPILE_DEFINITIONS SAMERIG_VERSION="${PROJECT_VERSION}")
