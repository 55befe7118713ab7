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
target_include_directories(npusim-jit SYSTEM PRIVATE ${NPUSIM_LLVM_INCLUDE})
# Its own copy of the parts that it needs loads in a fifth of the time of the shared LLVM.
cmake_path(GET NPUSIM_LLVM_LIBRARY PARENT_PATH llvm_libraries)
file(GLOB llvm_archives ${llvm_libraries}/libLLVM*.a)
find_library(NPUSIM_ZSTD libzstd.so.1 HINTS ${llvm_libraries} REQUIRED)
target_link_libraries(npusim-jit PRIVATE "$<LINK_GROUP:RESCAN,${llvm_archives}>" ZLIB::ZLIB ${NPUSIM_ZSTD})
target_link_options(npusim-jit PRIVATE LINKER:--gc-sections,--exclude-libs,ALL,--strip-all)
set_target_properties(npusim-jit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(npusim npusim-jit)
if(SKBUILD)
  install(TARGETS npusim-jit DESTINATION npusim)
else()
  install(TARGETS npusim-jit DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
