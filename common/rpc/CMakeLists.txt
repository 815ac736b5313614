samerig_library(rpc GRPC DEPS base proto_grpc)
