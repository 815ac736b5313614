file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(test_support STATIC ${sources})
samerig_configure(test_support test base protobuf::libprotobuf GTest::gmock)
