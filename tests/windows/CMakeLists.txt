# An application that finds the CMake package in the zip.
cmake_minimum_required(VERSION 3.20)
project(Application LANGUAGES C)

find_package(berth 1.1 REQUIRED COMPONENTS io)
add_executable(mlp mlp.c)
target_link_libraries(mlp PRIVATE berth::berth berth::io)
