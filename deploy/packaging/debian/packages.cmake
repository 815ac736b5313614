# One Debian package for each program.

set(SAMERIG_MAINTAINER "Samerig developers <root@localhost>" CACHE STRING
    "The Maintainer of the Debian packages")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/compress_manuals.cmake)
set(CPACK_PACKAGE_CONTACT ${SAMERIG_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells whether a change made GPU code slower")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_COMPONENTS_ALL cli)

set(CPACK_DEBIAN_CLI_PACKAGE_NAME samerig)
set(CPACK_DEBIAN_CLI_DESCRIPTION
    "The command line, the shipped suites and the manual. With no lab to talk to,
it runs the two daemons for itself.")
set(CPACK_DEBIAN_CLI_PACKAGE_DEPENDS
    "samerig-agent (= ${PROJECT_VERSION}), samerig-coordinator (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_CLI_PACKAGE_RECOMMENDS git)

# A daemon's package is its component, and its file in /etc, which `cmake --install` leaves alone.
function(samerig_daemon_package daemon user description)
  install(FILES ../config/${daemon}.yaml DESTINATION /etc/samerig COMPONENT ${daemon}_etc
          EXCLUDE_FROM_ALL)
  set(control)
  foreach(file conffiles postinst prerm postrm)
    configure_file(debian/${file}.in ${daemon}/${file} @ONLY)
    list(APPEND control ${CMAKE_CURRENT_BINARY_DIR}/${daemon}/${file})
  endforeach()
  string(TOUPPER ${daemon} upper)
  set(CPACK_COMPONENTS_ALL ${CPACK_COMPONENTS_ALL} ${daemon} ${daemon}_etc PARENT_SCOPE)
  set(CPACK_COMPONENT_${upper}_GROUP ${daemon}_deb PARENT_SCOPE)
  set(CPACK_COMPONENT_${upper}_ETC_GROUP ${daemon}_deb PARENT_SCOPE)
  set(package CPACK_DEBIAN_${upper}_DEB)
  set(${package}_PACKAGE_NAME samerig-${daemon} PARENT_SCOPE)
  set(${package}_DESCRIPTION "${description}" PARENT_SCOPE)
  set(${package}_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers" PARENT_SCOPE)
  set(${package}_PACKAGE_CONTROL_EXTRA ${control} PARENT_SCOPE)
endfunction()

samerig_daemon_package(coordinator samerig
                       "The daemon that queues a lab's jobs, keeps results and serves the dashboard.
Installing it does not start it.")
samerig_daemon_package(agent root "The daemon that runs a lab's jobs on one machine. Installing it starts it
only if /etc/samerig/agent.token holds a token.")
set(CPACK_DEBIAN_AGENT_DEB_PACKAGE_SUGGESTS "libze1, ocl-icd-libopencl1, linux-perf")

include(CPack)
