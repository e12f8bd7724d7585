cmake_minimum_required(VERSION 3.20...4.1)
project(gcsi_fast LANGUAGES CXX)

option(GCSI_WARNINGS_AS_ERRORS "Fail the build on any compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Link-time optimisation would only slow the build: the hot loops never cross files.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(OpenMP REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${binding_sources})

add_library(gcsi_core STATIC ${core_sources})
target_include_directories(gcsi_core PUBLIC cpp)
target_link_libraries(gcsi_core PUBLIC OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
if(NOT MSVC)
  target_compile_options(gcsi_core PUBLIC -Wall -Wextra -Wshadow -fno-math-errno -ffp-contract=fast
                                          $<$<BOOL:${GCSI_WARNINGS_AS_ERRORS}>:-Werror>)
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core ${binding_sources})
  target_link_libraries(_core PRIVATE gcsi_core)
  if(NOT MSVC)
    # The bindings hold no hot loop, and compile twice as fast this way.
    target_compile_options(_core PRIVATE -O1)
  endif()
  install(TARGETS _core DESTINATION gcsi_fast)
endif()
