samerig_test(isolation_test DEPS isolation)
