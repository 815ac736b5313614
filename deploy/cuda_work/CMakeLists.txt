# The check of a real NVIDIA machine travels with the agent. Its workload needs only libc and the driver.
add_executable(samerig-cuda-work main.cc)
target_link_libraries(samerig-cuda-work PRIVATE ${CMAKE_DL_LIBS})
set(folder ${PROJECT_BINARY_DIR}/libexec/samerig)
set_target_properties(samerig-cuda-work PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
install(TARGETS samerig-cuda-work DESTINATION libexec/samerig COMPONENT agent)
install(PROGRAMS ../check-nvidia.sh DESTINATION libexec/samerig COMPONENT agent)
