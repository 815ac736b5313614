samerig_library(parsers DEPS base proto PkgConfig::RE2)
