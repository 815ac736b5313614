# What an installation holds beside its programs, and the packages that build.sh makes of it.
foreach(daemon coordinator agent)
  install(FILES ../systemd/samerig-${daemon}.service DESTINATION lib/systemd/system
          COMPONENT ${daemon})
  install(FILES ../systemd/samerig-${daemon}.conf DESTINATION lib/sysusers.d COMPONENT ${daemon})
  install(FILES ../config/${daemon}.yaml DESTINATION share/samerig/config COMPONENT ${daemon})
endforeach()
install(FILES ../prometheus/alerts.yaml DESTINATION share/samerig/prometheus COMPONENT coordinator)
install(DIRECTORY ../examples DESTINATION share/samerig COMPONENT cli)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/samerig COMPONENT cli)

include(portable.cmake)
include(debian/packages.cmake)
