buildprof_library(model)
