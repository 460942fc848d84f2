buildprof_library(analysis)
target_link_libraries(analysis PUBLIC model)
