# See docs/deployment.md.
cmake_minimum_required(VERSION 3.18)
project(detect CXX)
set(CMAKE_CXX_STANDARD 17)
set(LITE_DIR "" CACHE PATH "The cxx folder of a Paddle Lite 2.13 package, which holds include and lib")

# Both are header-only, so the build machine's copies serve any target.
find_path(JSON_INCLUDE nlohmann/json.hpp PATHS /usr/include /usr/local/include /opt/homebrew/include
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_path(STB_INCLUDE stb_image.h PATHS /usr/include /usr/local/include /opt/homebrew/include
          PATH_SUFFIXES stb NO_CMAKE_FIND_ROOT_PATH REQUIRED)
# Copied, so that the rest of the build machine's headers stay out of a cross build.
file(COPY "${JSON_INCLUDE}/nlohmann" "${STB_INCLUDE}/stb_image.h" DESTINATION "${CMAKE_BINARY_DIR}/include")
find_library(LITE_LIBRARY paddle_light_api_shared PATHS "${LITE_DIR}/lib" NO_CMAKE_FIND_ROOT_PATH REQUIRED)

add_executable(detect detect.cpp)
target_include_directories(detect PRIVATE "${LITE_DIR}/include" "${CMAKE_BINARY_DIR}/include")
target_link_libraries(detect PRIVATE "${LITE_LIBRARY}")
