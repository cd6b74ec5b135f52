driftless_module(control USES driftless_operations LINKS driftless_platform)

# Messages follow the declarations in these headers, so two builds understand each other exactly
# when they agree on them.
file(GLOB declarations ${PROJECT_SOURCE_DIR}/include/driftless/*.h *.h ../operations/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${declarations})
set(digest "")
foreach(header ${declarations})
  file(READ ${header} text)
  string(SHA256 digest "${digest}${text}")
endforeach()
string(SUBSTRING ${digest} 0 8 digest)
set_property(SOURCE socket.cpp PROPERTY COMPILE_DEFINITIONS
  DRIFTLESS_CONTROL_VERSION="${PROJECT_VERSION}+${digest}")
