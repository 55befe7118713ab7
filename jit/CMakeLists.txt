# A library of its own, which a run loads only for a loop that has earned it. frontends/ finds LLVM.
if(NOT TARGET npusim-cc)
  return()
endif()

# With errno, the host's library functions stay plain calls.
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/steps.bc)
add_custom_command(
  OUTPUT ${bitcode}.inc
  BYPRODUCTS ${bitcode}
  COMMAND ${NPUSIM_CLANG} -std=c++20 -O2 -fPIC -ffp-contract=off -fmath-errno -DNPUSIM_HOST_FLOAT16
          $<$<BOOL:${CMAKE_CROSSCOMPILING}>:--target=${CMAKE_LIBRARY_ARCHITECTURE}>
          -I${PROJECT_SOURCE_DIR} -emit-llvm -MD -MF ${bitcode}.d -MT ${bitcode}.inc
          -c ${CMAKE_CURRENT_SOURCE_DIR}/steps.cpp
          -o ${bitcode}
  COMMAND od -An -v -tx4 ${bitcode} | sed -E "s/[0-9a-f]+/0x&,/g" > ${bitcode}.inc
  DEPENDS steps.cpp
  DEPFILE ${bitcode}.d
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(npusim-jit MODULE compiler.cpp emitter.cpp ${bitcode}.inc)
target_include_directories(npusim-jit PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(npusim-jit PRIVATE static_llvm)
target_link_options(npusim-jit PRIVATE LINKER:--exclude-libs,ALL,--strip-all)
set_target_properties(npusim-jit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(npusim npusim-jit)
if(SKBUILD)
  install(TARGETS npusim-jit DESTINATION npusim)
else()
  install(TARGETS npusim-jit DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
