find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(driftless_commands OBJECT ${sources})
target_link_libraries(driftless_commands PRIVATE
  driftless_control driftless_http driftless_platform CLI11::CLI11 driftless_warnings)

add_executable(driftless_cli)
set_target_properties(driftless_cli PROPERTIES OUTPUT_NAME driftless)
target_link_libraries(driftless_cli PRIVATE driftless_commands driftless_node)

# glibc's allocator hands frame buffers back to the kernel and faults them in again, which is a
# third of a large transfer's time. The library leaves this choice to the program that embeds it.
find_library(MIMALLOC mimalloc)
if(MIMALLOC AND CMAKE_BUILD_TYPE STREQUAL Release)
  target_link_libraries(driftless_cli PRIVATE ${MIMALLOC})
endif()
