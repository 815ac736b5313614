samerig_test(files_test DEPS files)
