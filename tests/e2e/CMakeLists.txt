# Each file is one CTest test. The tests drive the programs in the build folder.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM stem)
  string(REGEX REPLACE "^test_" "e2e_" name ${stem})
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider
                   --junitxml=${SAMERIG_TEST_RESULTS}/${name}.xml ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT SAMERIG_BUILD=${PROJECT_BINARY_DIR})
endforeach()
# CI's sanitizer run skips the label `release`. Packages are not made from such a build, emulation
# is slow enough without a sanitizer, and Intel's runtime loads libraries in a way that ASan
# refuses.
set_tests_properties(e2e_cgroup_v2 e2e_intel_runtime e2e_packages PROPERTIES LABELS release)
