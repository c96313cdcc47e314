get_target_property(fuzzed_sources volley_objects SOURCES)
list(FILTER fuzzed_sources INCLUDE REGEX "src/(base|kernels|model|arrow/type|runtime/threads|runtime/machine)")
add_library(volley_fuzzed STATIC ${fuzzed_sources})
target_include_directories(volley_fuzzed PUBLIC include src)

foreach(format xgboost lightgbm transport)
  add_executable(fuzz_${format} tests/fuzz/fuzz_${format}.c)
  target_link_libraries(fuzz_${format} PRIVATE volley_fuzzed)
  target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
endforeach()

# Tracing the kernels' branches would take most of the fuzzer's time, and lead it nowhere.
file(GLOB kernel_sources src/kernels/*.c)
set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link -Wno-pass-failed)
