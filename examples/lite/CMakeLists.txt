# See docs/mobile.md. It takes the library's options: -DLITE_DIR=FOLDER, or -DNCNN_DIR=FOLDER.
cmake_minimum_required(VERSION 3.18)
project(detect CXX)
add_subdirectory(../../mobile mobile)

# Copied, so that the rest of the build machine's headers stay out of a cross build.
find_path(STB_INCLUDE stb_image.h PATHS /usr/include /usr/local/include /opt/homebrew/include
          PATH_SUFFIXES stb NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(COPY "${STB_INCLUDE}/stb_image.h" DESTINATION "${PROJECT_BINARY_DIR}/stb")

add_executable(detect detect.cpp)
target_include_directories(detect SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/stb")
target_link_libraries(detect PRIVATE ppdetectors::ppdetectors)
if(PPDETECTORS_OPTIMISE)
  target_compile_options(detect PRIVATE -O2)
endif()
