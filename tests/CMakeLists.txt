find_package(doctest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC npusim doctest::doctest fmt::fmt hwy::hwy Threads::Threads
                                          ${RAPIDCHECK})
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Tests take far longer to optimise than to run, apart from the per-byte model.
target_compile_options(test_support PUBLIC -O0)
set_source_files_properties(findings/naive_model.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Each folder of C++ tests is one program, run from the project's root.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE areas)
list(REMOVE_DUPLICATES areas)
foreach(area IN LISTS areas)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
  add_executable(${area}_tests ${sources})
  target_link_libraries(${area}_tests PRIVATE test_support)
  add_test(NAME ${area} COMMAND ${area}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${area} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
