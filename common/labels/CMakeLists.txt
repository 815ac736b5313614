samerig_library(labels DEPS base proto)
