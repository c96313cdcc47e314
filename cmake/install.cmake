# libvolley for C programs: the header, both libraries, and what CMake and pkg-config need to find them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(volley SHARED $<TARGET_OBJECTS:volley_objects>)
add_library(volley_static STATIC $<TARGET_OBJECTS:volley_objects>)
# Before 1.0, a minor version may change the ABI.
set_target_properties(volley PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(volley_static PROPERTIES OUTPUT_NAME volley EXPORT_NAME static)
foreach(library volley volley_static)
  target_link_libraries(${library} PRIVATE Threads::Threads m)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
if(NOT VOLLEY_SANITIZE)
  target_link_options(volley PRIVATE LINKER:--no-undefined)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/volley)
install(TARGETS volley volley_static EXPORT volley INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT volley NAMESPACE volley:: FILE volley-targets.cmake DESTINATION ${package_folder})

file(CONFIGURE OUTPUT volley-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/volley-targets.cmake)
]])
write_basic_package_version_file(volley-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/volley-config.cmake ${PROJECT_BINARY_DIR}/volley-config-version.cmake
  DESTINATION ${package_folder})

# Paths are relative to the file, so `cmake --install --prefix` may choose any place.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT volley.pc @ONLY CONTENT [[
Name: volley
Description: Scores models over Arrow data, and runs C functions over Arrow streams
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@to_include@
Libs: -L${pcfiledir}/.. -lvolley
Libs.private: -pthread -lm
]])
install(FILES ${PROJECT_BINARY_DIR}/volley.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
