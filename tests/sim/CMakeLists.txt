samerig_test(sim_test DEPS state state_support core)
