# Builds the C library with cargo, and installs it with its header and package files.
cmake_minimum_required(VERSION 3.16)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(tiebreak VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "cargo was not found: install Rust from https://rustup.rs")
endif()
set(TIEBREAK_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

# The ABI only grows, so its number is not the project's version.
set(abi 1)
set(static_name "libtiebreak${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(link_name "libtiebreak${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(APPLE)
  set(shared_name "libtiebreak.${abi}.dylib")
  set(name_flag "-Wl,-install_name,@rpath/${shared_name}")
  set(system_libraries "-lobjc;-framework CoreFoundation;-framework IOKit")
elseif(UNIX)
  set(shared_name "${link_name}.${abi}")
  set(name_flag "-Wl,-soname,${shared_name}")
  set(system_libraries "-lpthread;-ldl;-lm")
else()
  message(FATAL_ERROR "This file knows Unix only: see docs/c.md for the cargo command")
endif()

add_custom_target(libraries ALL
  COMMAND "${CARGO}" rustc --release --locked --package tiebreak-c
          --crate-type staticlib,cdylib --target-dir "${TIEBREAK_TARGET_DIR}"
          -- -C "link-arg=${name_flag}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

set(built "${TIEBREAK_TARGET_DIR}/release/libtiebreak_c")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/tiebreak")
install(FILES include/tiebreak.h TYPE INCLUDE)
install(FILES "${built}${CMAKE_STATIC_LIBRARY_SUFFIX}" TYPE LIB RENAME "${static_name}")
install(PROGRAMS "${built}${CMAKE_SHARED_LIBRARY_SUFFIX}" TYPE LIB RENAME "${shared_name}")
file(CREATE_LINK "${shared_name}" "${PROJECT_BINARY_DIR}/${link_name}" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/${link_name}" TYPE LIB)

# Both package files find the prefix from their own place, so `--prefix` works at install time.
configure_package_config_file(ffi-c/cmake/tiebreak-config.cmake.in tiebreak-config.cmake
  INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(tiebreak-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/tiebreak-config.cmake"
              "${PROJECT_BINARY_DIR}/tiebreak-config-version.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
string(REPLACE ";" " " system_flags "${system_libraries}")
configure_file(ffi-c/cmake/tiebreak.pc.in tiebreak.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tiebreak.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
