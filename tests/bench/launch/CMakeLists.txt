samerig_program(launch-bench MAIN main.cc FOLDER bench DEPS measure)
