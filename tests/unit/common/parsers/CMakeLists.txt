samerig_test(parsers_test DEPS fuzz parsers)
