samerig_test(cache_test DEPS cache)
