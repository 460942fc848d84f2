find_library(IBERTY_LIBRARY iberty REQUIRED)

buildprof_library(model)
target_link_libraries(model PUBLIC base ${IBERTY_LIBRARY})
