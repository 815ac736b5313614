find_file(SAMERIG_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as in the package libjs-chart.js")
file(GLOB assets CONFIGURE_DEPENDS assets/*)
list(APPEND assets ${SAMERIG_CHART_JS})
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${assets} assets.cc.in embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-Dfiles=${assets}" -Doutput=${embedded}
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

samerig_library(web DEPS base http proto report PkgConfig::RE2)
target_sources(web PRIVATE ${embedded})
