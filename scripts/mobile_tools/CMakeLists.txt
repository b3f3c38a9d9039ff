# The programs that building.py builds. They take the library's options.
cmake_minimum_required(VERSION 3.18)
project(mobile_tools CXX)
add_compile_options(-Wall -Wextra)
add_subdirectory(../../examples/lite example)  # and so the library

add_executable(driver driver.cpp)
target_link_libraries(driver PRIVATE ppdetectors)

add_executable(count EXCLUDE_FROM_ALL count.cpp)
target_include_directories(count PRIVATE ../../mobile/src)
target_link_libraries(count PRIVATE ppdetectors)
