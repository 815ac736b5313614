samerig_test(rpc_test DEPS rpc)
