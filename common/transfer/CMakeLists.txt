samerig_library(transfer GRPC DEPS base files rpc proto_grpc)
