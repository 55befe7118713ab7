# The `fuzz` preset adds the sanitizers, which the library and these programs must share.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "NPUSIM_FUZZ needs clang: configure with `cmake --preset fuzz`")
endif()

target_compile_options(npusim PRIVATE -fsanitize=fuzzer-no-link)
foreach(name assembler chips simulator tensors)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE npusim fmt::fmt)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
