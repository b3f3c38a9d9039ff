# See docs/mobile.md.
cmake_minimum_required(VERSION 3.18)
project(ppdetectors CXX)
include(GNUInstallDirs)

set(LITE_DIR "" CACHE PATH "Paddle Lite 2.13: the cxx folder, which holds include and lib")
set(NCNN_DIR "" CACHE PATH "ncnn: the folder that holds include and lib")
set(PPDETECTORS_BACKEND "" CACHE FILEPATH "Another runtime: a file that implements src/backend.h")
option(PPDETECTORS_JAVA "Build libppdetectors_jni, for the Java class" ${ANDROID})
option(PPDETECTORS_OPTIMISE "Optimise even in an app's debug build" ON)

add_library(ppdetectors STATIC
  src/colour.cpp src/detector.cpp src/fitness.cpp src/frame.cpp src/geometry.cpp src/manifest.cpp
  src/map_decoder.cpp src/nms.cpp src/pipeline.cpp src/resize.cpp src/self_test.cpp src/sha256.cpp
  src/table_decoder.cpp)
add_library(ppdetectors::ppdetectors ALIAS ppdetectors)
target_compile_features(ppdetectors PUBLIC cxx_std_17)
target_include_directories(ppdetectors
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
set_target_properties(ppdetectors PROPERTIES POSITION_INDEPENDENT_CODE ON)
# The self-test must notice NaN, whatever flags the app is built with.
target_compile_options(ppdetectors PRIVATE -fno-fast-math -fno-math-errno -ffunction-sections)
if(PPDETECTORS_OPTIMISE)
  target_compile_options(ppdetectors PRIVATE -O3)
  set_source_files_properties(src/detector.cpp src/fitness.cpp src/manifest.cpp
                              PROPERTIES COMPILE_OPTIONS -Os)  # these run once
endif()

# It is header-only, so the build machine's copy serves any target. It is copied so that the rest
# of that machine's headers stay out of a cross build.
find_path(JSON_INCLUDE nlohmann/json.hpp PATHS /usr/include /usr/local/include /opt/homebrew/include
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(COPY "${JSON_INCLUDE}/nlohmann" DESTINATION "${PROJECT_BINARY_DIR}/json")
target_include_directories(ppdetectors SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/json")

set(runtimes ${LITE_DIR} ${NCNN_DIR} ${PPDETECTORS_BACKEND})
list(LENGTH runtimes count)
if(NOT count EQUAL 1)
  message(FATAL_ERROR "Name one runtime: -DLITE_DIR=FOLDER or -DNCNN_DIR=FOLDER.")
elseif(LITE_DIR)
  find_library(LITE_LIBRARY paddle_light_api_shared PATHS "${LITE_DIR}/lib"
               NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  target_sources(ppdetectors PRIVATE src/backends/lite.cpp)
  target_include_directories(ppdetectors SYSTEM PRIVATE "${LITE_DIR}/include")
  target_link_libraries(ppdetectors PRIVATE "${LITE_LIBRARY}")
elseif(NCNN_DIR)
  find_package(ncnn REQUIRED PATHS "${NCNN_DIR}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  # ncnn's builds for Android have neither exceptions nor RTTI, and pass both choices on.
  set_target_properties(ncnn PROPERTIES INTERFACE_COMPILE_OPTIONS "")
  set_source_files_properties(src/backends/ncnn.cpp PROPERTIES COMPILE_OPTIONS -fno-rtti)
  target_sources(ppdetectors PRIVATE src/backends/ncnn.cpp)
  target_link_libraries(ppdetectors PRIVATE ncnn)
else()
  target_sources(ppdetectors PRIVATE "${PPDETECTORS_BACKEND}")
endif()

if(PPDETECTORS_JAVA)
  add_library(ppdetectors_jni SHARED src/jni.cpp)
  target_link_libraries(ppdetectors_jni PRIVATE ppdetectors)
  target_link_options(ppdetectors_jni PRIVATE LINKER:--gc-sections,--exclude-libs,ALL)
  if(ANDROID)  # the NDK has jni.h on its path, but before r28 it aligns for 4 KB pages only
    target_link_options(ppdetectors_jni PRIVATE LINKER:-z,max-page-size=16384)
  else()
    # Beside the compiler. CMake's FindJNI asks for AWT, and knows only some versions' folders.
    find_program(JAVAC javac HINTS "$ENV{JAVA_HOME}/bin" REQUIRED)
    get_filename_component(javac "${JAVAC}" REALPATH)
    get_filename_component(headers "${javac}/../../include" ABSOLUTE)
    target_include_directories(ppdetectors_jni SYSTEM PRIVATE "${headers}" "${headers}/linux")
  endif()
  install(TARGETS ppdetectors_jni)
  install(DIRECTORY java DESTINATION ${CMAKE_INSTALL_DATADIR}/ppdetectors)
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ppdetectors)
configure_file(ppdetectors-config.cmake.in ppdetectors-config.cmake @ONLY)
install(TARGETS ppdetectors EXPORT ppdetectors-targets)
install(EXPORT ppdetectors-targets NAMESPACE ppdetectors:: DESTINATION ${package})
install(FILES "${PROJECT_BINARY_DIR}/ppdetectors-config.cmake" DESTINATION ${package})
install(DIRECTORY include/ DESTINATION include)
