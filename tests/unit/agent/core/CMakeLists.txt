samerig_test(core_test DEPS core)
