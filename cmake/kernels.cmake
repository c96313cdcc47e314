# Adds src/kernels to volley_objects. Only an instruction set's own file gets its compiler flags.
option(VOLLEY_EMULATE_AVX512 "For tests: run the AVX-512 kernels through SIMDe, on any x86-64" OFF)

target_sources(volley_objects PRIVATE src/kernels/select.c src/kernels/portable.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(volley_objects PRIVATE src/kernels/avx2.c src/kernels/avx512.c)
  set_property(SOURCE src/kernels/select.c APPEND PROPERTY COMPILE_DEFINITIONS VOLLEY_X86_KERNELS)
  set_property(SOURCE src/kernels/avx2.c PROPERTY COMPILE_OPTIONS -mavx2 -mpopcnt -mbmi -mbmi2)
  if(VOLLEY_EMULATE_AVX512)
    target_compile_definitions(volley_objects PUBLIC VOLLEY_EMULATE_AVX512)
    set_property(SOURCE src/kernels/avx512.c PROPERTY COMPILE_OPTIONS -Wno-psabi)
  else()
    set_property(SOURCE src/kernels/avx512.c PROPERTY COMPILE_OPTIONS
                 -mavx512f -mavx512bw -mavx512vbmi -mpopcnt -mbmi -mbmi2)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(volley_objects PRIVATE src/kernels/neon.c)
  set_property(SOURCE src/kernels/select.c APPEND PROPERTY COMPILE_DEFINITIONS VOLLEY_NEON_KERNELS)
endif()

# Nothing here reads floating-point flags, and saying so lets loops with comparisons become vector code.
file(GLOB_RECURSE scoring_sources src/kernels/*.c src/model/*.c)
set_property(SOURCE ${scoring_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math)
# Vector code made of the walk's scattered loads is a sixth slower than the scalar code.
set_property(SOURCE src/model/forest/walk.c APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
