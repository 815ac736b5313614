samerig_test(flags_test DEPS flags)
