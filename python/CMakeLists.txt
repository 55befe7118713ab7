# The package is built only for a Python that is named and has nanobind.
if(NOT Python_EXECUTABLE)
  return()
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_ROOT AND NOT SKBUILD)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(npusim_python NB_SUPPRESS_WARNINGS bindings/builder.cpp bindings/facade.cpp
                    bindings/debugging.cpp bindings/kernel.cpp bindings/module.cpp
                    bindings/sweeps.cpp)
target_link_libraries(npusim_python PRIVATE npusim_command fmt::fmt)
target_compile_definitions(npusim_python PRIVATE NPUSIM_VERSION="${PROJECT_VERSION}")
set(package ${PROJECT_BINARY_DIR}/python/npusim)
set_target_properties(npusim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  set(programs npusim npusim_python)
  if(TARGET npusim-cc)
    list(APPEND programs npusim-cc)
  endif()
  add_custom_target(wheel_contents DEPENDS ${programs})
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${programs} LIBRARY DESTINATION npusim RUNTIME DESTINATION npusim)
else()
  # Links make build/python an importable package that follows edits to the sources.
  file(MAKE_DIRECTORY ${package})
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/npusim npusim/*)
  list(REMOVE_ITEM entries __pycache__)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/npusim/${entry} ${package}/${entry} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/npusim_pytest ${package}_pytest SYMBOLIC)
endif()
