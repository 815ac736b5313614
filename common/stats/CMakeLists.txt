samerig_library(stats DEPS base proto PkgConfig::RE2)
