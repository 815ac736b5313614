samerig_library(report DEPS base proto stats nlohmann_json::nlohmann_json PkgConfig::RE2)
find_library(CSV_LIBRARY csv REQUIRED)
target_link_libraries(report PRIVATE ${CSV_LIBRARY})
