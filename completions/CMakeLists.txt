# The completions are made from the program's own --help, which a cross build cannot run.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(files buildprof.bash _buildprof buildprof.fish)
add_custom_command(OUTPUT ${files} DEPENDS buildprof generate.py
                   COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
                           $<TARGET_FILE:buildprof>)
add_custom_target(completions ALL DEPENDS ${files})

set(here ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${here}/buildprof.bash RENAME buildprof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${here}/buildprof.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${here}/_buildprof DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
