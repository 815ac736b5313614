samerig_library(bisect DEPS base)
