samerig_library(policy DEPS base proto judge secrets stats)
