samerig_test(labels_test DEPS labels)
