# Each fuzzer compiles only the sources that it needs, with its own instrumentation.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "NPUSIM_FUZZ needs -DCMAKE_CXX_COMPILER=clang++-19")
endif()

add_library(fuzz_settings INTERFACE)
target_include_directories(fuzz_settings INTERFACE ${PROJECT_SOURCE_DIR}
                                                   ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(fuzz_settings INTERFACE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzz_settings INTERFACE -O1 -gline-tables-only -fno-sanitize-recover=all
                                               -fsanitize=fuzzer-no-link,address,undefined)
# libstdc++ 12 calls its own deprecated functions.
target_compile_options(fuzz_settings INTERFACE -Wno-deprecated-declarations)
target_link_options(fuzz_settings INTERFACE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzz_settings INTERFACE Boost::headers fmt::fmt)

# fuzz_library(NAME GLOB...) takes patterns relative to the project's root.
function(fuzz_library name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC fuzz_settings)
endfunction()

fuzz_library(fuzzed_isa isa/[!c]*.cpp isa/assembly/*.cpp)
fuzz_library(fuzzed_files api/tensor.cpp api/files/*.cpp)
fuzz_library(fuzzed_chips isa/c*.cpp)
fuzz_library(fuzzed_sim sim/*.cpp sim/*/*.cpp sim/*/*/*.cpp)
target_link_libraries(fuzzed_files PUBLIC fuzzed_isa)
target_link_libraries(fuzzed_chips PUBLIC fuzzed_isa tomlplusplus::tomlplusplus)
target_link_libraries(fuzzed_sim PUBLIC fuzzed_chips hwy::hwy TBB::tbb)

function(fuzzer name library)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
endfunction()

fuzzer(assembler fuzzed_isa)
fuzzer(tensors fuzzed_files)
fuzzer(chips fuzzed_chips)
fuzzer(simulator fuzzed_sim)
