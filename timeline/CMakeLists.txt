buildprof_library(timeline)
target_link_libraries(timeline PUBLIC analysis)
