pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
samerig_library(files DEPS base proto PkgConfig::ZSTD)
