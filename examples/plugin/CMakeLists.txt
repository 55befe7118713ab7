cmake_minimum_required(VERSION 3.25)
project(my_operators CXX)

find_package(npusim REQUIRED)
add_library(my_operators MODULE operators.cpp)
target_link_libraries(my_operators PRIVATE npusim::npusim)
