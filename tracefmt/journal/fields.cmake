# Names the field numbers of the file PROTO in the header HEADER: Exec.argv is FIELD_EXEC_ARGV.
# protobuf-c reads the journal but has no such names, and the writer does without it, for speed.
file(STRINGS ${PROTO} lines)
set(text "#pragma once\nenum {\n")
foreach(line IN LISTS lines)
  if(line MATCHES "^message ([A-Za-z]+)")
    string(REGEX REPLACE "([a-z])([A-Z])" "\\1_\\2" message ${CMAKE_MATCH_1})
  elseif(line MATCHES "^ +(optional|repeated) [A-Za-z0-9]+ ([a-z0-9_]+) = ([0-9]+)")
    string(TOUPPER "FIELD_${message}_${CMAKE_MATCH_2}" name)
    string(APPEND text "    ${name} = ${CMAKE_MATCH_3},\n")
  endif()
endforeach()
file(WRITE ${HEADER} "${text}};\n")
