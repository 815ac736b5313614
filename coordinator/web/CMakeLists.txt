samerig_library(web DEPS base http proto store)
