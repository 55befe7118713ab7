# npusim_embed(NAME FILE...) gives the library "embedded/NAME.inc": one {"file name", "text"} pair
# for each file, to be included inside an array's braces.
function(npusim_embed name)
  set(pairs "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    cmake_path(GET path FILENAME file_name)
    string(APPEND pairs "{\"${file_name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(output ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc)
  file(WRITE ${output}.new "${pairs}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()

target_include_directories(npusim PRIVATE ${PROJECT_BINARY_DIR}/generated)
