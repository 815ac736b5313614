# The shipped suites, where `samerig` looks for them by name.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.yaml)
foreach(suite IN LISTS suites)
  configure_file(${suite} ${PROJECT_BINARY_DIR}/share/samerig/suites/${suite} COPYONLY)
endforeach()
install(DIRECTORY ./ DESTINATION share/samerig/suites COMPONENT cli FILES_MATCHING PATTERN *.yaml)
