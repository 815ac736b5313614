samerig_test(base_test DEPS base)
