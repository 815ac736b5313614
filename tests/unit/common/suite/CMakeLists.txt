samerig_test(suite_test DEPS fuzz suite)
