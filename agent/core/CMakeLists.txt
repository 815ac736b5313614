samerig_library(core DEPS base proto)
