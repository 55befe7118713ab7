# Both sides of the pipe between npusim and npusim-cc use these.
target_sources(npusim PRIVATE compiled.cpp dialect.cpp toolchain.cpp)
if(NOT SKBUILD)
  install(FILES compiled.h dialect.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/npusim/frontends)
  install(FILES headers/host/acl/protocol.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/npusim/frontends/headers/host/acl)
endif()

# npusim-cc is a program of its own, so that npusim neither loads LLVM nor needs it to build.
find_program(NPUSIM_CLANG clang++-19)
if(NPUSIM_CLANG)
  execute_process(COMMAND ${NPUSIM_CLANG} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(SET llvm_root NORMALIZE ${resources}/../../..)
  find_path(NPUSIM_LLVM_INCLUDE llvm/IR/Module.h PATHS ${llvm_root}/include NO_DEFAULT_PATH)
  find_library(NPUSIM_LLVM_LIBRARY LLVM-19 PATHS ${llvm_root}/lib NO_DEFAULT_PATH)
endif()
if(NOT NPUSIM_LLVM_INCLUDE OR NOT NPUSIM_LLVM_LIBRARY)
  message(STATUS "No LLVM 19: .c and .mlu kernels need clang-19 and llvm-19-dev")
  return()
endif()

# A copy of the parts that a program needs loads in a fifth of the time of the shared LLVM.
cmake_path(GET NPUSIM_LLVM_LIBRARY PARENT_PATH llvm_libraries)
file(GLOB llvm_archives ${llvm_libraries}/libLLVM*.a)
find_library(NPUSIM_ZSTD libzstd.so.1 HINTS ${llvm_libraries} REQUIRED)
add_library(static_llvm INTERFACE)
target_include_directories(static_llvm SYSTEM INTERFACE ${NPUSIM_LLVM_INCLUDE})
target_link_libraries(static_llvm INTERFACE "$<LINK_GROUP:RESCAN,${llvm_archives}>" ZLIB::ZLIB ${NPUSIM_ZSTD}
                                            Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(static_llvm INTERFACE LINKER:--gc-sections)

# It reads the dialects' headers from a folder beside it.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/headers ${PROJECT_BINARY_DIR}/headers SYMBOLIC)
# Neither a conda environment's tools nor its C++ library need be where the system looks.
if(EXISTS ${llvm_root}/conda-meta)
  function(npusim_tool name)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/toolchain/bin/${name}
         CONTENT "#!/bin/sh\nexec '${llvm_root}bin/${name}' ${ARGN} \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endfunction()
  npusim_tool(addr2line)
  npusim_tool(clang-19)
  npusim_tool(clang++-19 "-Wl,-rpath,'${llvm_root}lib'")
endif()

file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp ir/*.cpp translate/*.cpp)
add_executable(npusim-cc ${sources})
target_link_libraries(npusim-cc PRIVATE npusim fmt::fmt static_llvm)
# Its time is spent in clang and LLVM. GCC misreads the allocation functions of LLVM's values.
target_compile_options(npusim-cc PRIVATE -Og -Wno-mismatched-new-delete)
set_target_properties(npusim-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SKBUILD)
  set(destination npusim)
else()
  set(destination ${CMAKE_INSTALL_LIBDIR}/npusim)
  set_target_properties(npusim-cc PROPERTIES INSTALL_RPATH $ORIGIN/..)
  install(TARGETS npusim-cc DESTINATION ${destination})
endif()
install(DIRECTORY headers DESTINATION ${destination})
install(DIRECTORY ${PROJECT_BINARY_DIR}/toolchain DESTINATION ${destination} USE_SOURCE_PERMISSIONS OPTIONAL)
