cmake_minimum_required(VERSION 3.25)
project(npusim VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Cycle-approximate simulator of scratchpad AI accelerators")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
option(NPUSIM_TESTS "Build the tests and benchmarks" ON)

include(GNUInstallDirs)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

# A fused multiply-add would make values depend on the host.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-semantic-interposition)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     isa/*.cpp sim/*.cpp kernels/*.cpp traces/*.cpp files/*.cpp sources/*.cpp graph/*.cpp
     calibration/*.cpp acl/*.cpp debug/*.cpp api/*.cpp)
add_library(npusim SHARED ${library_sources})
add_library(npusim::npusim ALIAS npusim)
target_compile_features(npusim PUBLIC cxx_std_20)
target_compile_options(npusim PRIVATE -fvisibility-inlines-hidden)
# Where toml++ is only headers, it would abort on some bad input before it reports the error.
target_compile_options(npusim PRIVATE "-DTOML_ASSERT(holds)=static_assert(true)")
target_include_directories(npusim PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/npusim>)
# Only Highway's assertions need its shared library, which is slow to load.
target_link_options(npusim PRIVATE -Wl,-Bsymbolic-functions -Wl,--as-needed)
target_link_libraries(npusim PRIVATE Boost::headers Eigen3::Eigen fmt::fmt hwy::hwy nlohmann_json::nlohmann_json
                                     TBB::tbb Threads::Threads tomlplusplus::tomlplusplus ZLIB::ZLIB
                                     ${CMAKE_DL_LIBS})

if(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_source_files_properties(sim/scalar/interpreter.cpp PROPERTIES COMPILE_DEFINITIONS NPUSIM_TAIL_CALLS)
endif()

# Where these short loops start moves their speed by a tenth.
file(GLOB value_sources sim/ops/values/*.cpp sim/ops/structured/gathers.cpp)
set_source_files_properties(${value_sources} PROPERTIES COMPILE_OPTIONS -falign-loops=64)

include(cmake/embed.cmake)

set(parts isa traces cli frontends jit python)
if(NPUSIM_TESTS)
  enable_testing()
  list(APPEND parts tests bench)
endif()
foreach(part IN LISTS parts)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
option(NPUSIM_FUZZ "Build the libFuzzer targets; needs clang" OFF)
if(NPUSIM_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
include(cmake/unity.cmake)
include(cmake/install.cmake)
