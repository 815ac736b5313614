samerig_library(daemon GRPC DEPS base cache core devices flags labels measure rpc transfer proto_grpc)
samerig_program(samerig-agent MAIN main.cc FOLDER bin COMPONENT agent DEPS daemon)
