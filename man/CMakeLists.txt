find_program(SCDOC scdoc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.scd)
foreach(source ${sources})
  get_filename_component(page ${source} NAME_WLE)
  string(REGEX MATCH "[0-9]$" section ${page})
  add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${source} > ${page} DEPENDS ${source})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
