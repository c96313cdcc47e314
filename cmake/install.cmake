add_library(volley SHARED)
target_link_libraries(volley PRIVATE volley_objects)
