samerig_test(devices_test DEPS devices)
add_dependencies(devices_test fake_gpus)
