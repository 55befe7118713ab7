cmake_minimum_required(VERSION 3.25)
project(scale_add CXX)

find_package(npusim REQUIRED)
add_executable(scale_add scale_add.cpp)
target_link_libraries(scale_add PRIVATE npusim::npusim)
# The reference must round the product, as the kernel does.
target_compile_options(scale_add PRIVATE -ffp-contract=off)
