# Builds as part of driftless, or by itself against an installed one.
cmake_minimum_required(VERSION 3.25)
project(notes LANGUAGES C CXX)

if(NOT TARGET driftless::driftless)
  find_package(driftless 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(notes_cpp notes.cpp)
target_link_libraries(notes_cpp PRIVATE driftless::driftless Threads::Threads)

add_executable(notes_c notes.c)
target_link_libraries(notes_c PRIVATE driftless::driftless Threads::Threads)

add_executable(share_cpp share.cpp)
target_link_libraries(share_cpp PRIVATE driftless::driftless)

# A C program needs a JSON library to write its requests.
find_library(CJSON cjson)
if(CJSON)
  add_executable(share_c share.c)
  target_link_libraries(share_c PRIVATE driftless::driftless ${CJSON})
endif()
