buildprof_library(render)
target_link_libraries(render PUBLIC base)
