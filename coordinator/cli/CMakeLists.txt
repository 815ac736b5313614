<<<<<<< HEAD
samerig_library(cli GRPC DEPS base bisect schedule files flags importer parsers proto_grpc report rpc suite transfer)
=======
samerig_library(cli GRPC DEPS base files flags importer parsers proto_grpc report rpc suite transfer
                web)
>>>>>>> 71179f6 (Add the dashboard)
samerig_program(samerig MAIN main.cc FOLDER bin COMPONENT cli DEPS cli)
