samerig_program(store_bench MAIN main.cc FOLDER bench DEPS flags store)
