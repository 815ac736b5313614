samerig_library(state_support DEPS state)
