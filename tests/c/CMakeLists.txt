# A project that uses the installed package.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
find_package(tiebreak 0.1 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)
set(examples "${PROJECT_SOURCE_DIR}/../../examples/c")

foreach(linking tiebreak static)
  add_executable(c_${linking} "${examples}/host.c" "${examples}/counter.c")
  add_executable(cpp_${linking} consumer.cpp)
  target_link_libraries(c_${linking} tiebreak::${linking})
  target_link_libraries(cpp_${linking} tiebreak::${linking})
endforeach()

add_library(plugin MODULE "${examples}/counter.c")
target_link_libraries(plugin tiebreak::header)
