samerig_library(devices DEPS base proto probe_protocol)
add_dependencies(devices samerig-probe)
