samerig_test(parsers_test DEPS parsers)
