samerig_test(measure_test DEPS measure)
