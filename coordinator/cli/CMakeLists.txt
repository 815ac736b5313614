samerig_library(cli GRPC DEPS base bisect schedule files flags importer parsers proto_grpc report rpc
                suite transfer web)
samerig_program(samerig MAIN main.cc FOLDER bin COMPONENT cli DEPS cli)
