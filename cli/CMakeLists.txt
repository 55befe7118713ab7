find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)

# A library, so that the Python package runs the very same command line.
file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(npusim_command STATIC ${command_sources})
set_target_properties(npusim_command PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(npusim_command PUBLIC npusim
                      PRIVATE Boost::program_options fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(cli.cpp PROPERTIES
                            COMPILE_DEFINITIONS NPUSIM_VERSION="${PROJECT_VERSION}")

add_executable(npusim_cli main.cpp)
target_link_libraries(npusim_cli PRIVATE npusim_command)
set_target_properties(npusim_cli PROPERTIES OUTPUT_NAME npusim
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
