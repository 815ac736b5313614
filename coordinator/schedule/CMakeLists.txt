samerig_library(schedule DEPS base proto labels)
