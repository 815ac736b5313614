samerig_library(report DEPS base proto stats nlohmann_json::nlohmann_json PkgConfig::RE2)
