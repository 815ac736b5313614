samerig_test(suite_test DEPS suite)
