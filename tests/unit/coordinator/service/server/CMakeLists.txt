samerig_test(server_test DEPS server state_support)
target_sources(server_test PRIVATE ../state/lab_rig.cc)
