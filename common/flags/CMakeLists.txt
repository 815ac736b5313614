find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)
samerig_library(flags DEPS base CLI11::CLI11 yaml-cpp)
