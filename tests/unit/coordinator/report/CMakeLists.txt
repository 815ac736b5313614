samerig_test(report_test DEPS report)
