cmake_minimum_required(VERSION 3.20...4.1)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(gcsi_fast VERSION ${version} LANGUAGES CXX)

option(GCSI_WARNINGS_AS_ERRORS "Fail the build on any compiler warning" OFF)
option(GCSI_SANITISE "Check for memory errors and undefined behaviour as the core runs" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Link-time optimisation would only slow the build: the hot loops never cross files.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(MSVC)
  # Plain /openmp is version 2.0, which refuses `omp simd`.
  cmake_minimum_required(VERSION 3.30...4.1)
  set(OpenMP_RUNTIME_MSVC experimental)
  set(options /utf-8 /bigobj /permissive- /DNOMINMAX /D_USE_MATH_DEFINES)
else()
  set(options -Wall -Wextra -Wshadow -fno-math-errno -ffp-contract=fast
              $<$<BOOL:${GCSI_WARNINGS_AS_ERRORS}>:-Werror>)
endif()
if(APPLE)
  # Apple's compiler comes without an OpenMP library, and Homebrew keeps its own off the path.
  list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/libomp /usr/local/opt/libomp)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM core_sources ${binding_sources})

add_library(gcsi_core STATIC ${core_sources})
add_library(gcsi::core ALIAS gcsi_core)
target_compile_features(gcsi_core PUBLIC cxx_std_20)
target_include_directories(gcsi_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>)
target_link_libraries(gcsi_core PUBLIC OpenMP::OpenMP_CXX PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(gcsi_core PRIVATE ${options})
if(NOT MSVC)
  # Lets a choice between two values become a vector instruction. No result changes.
  file(GLOB choosing_sources cpp/optimize/*.cpp)
  set_source_files_properties(${choosing_sources} PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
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
  target_compile_options(_core PRIVATE ${options})
  install(TARGETS _core DESTINATION gcsi_fast)
else()
  include(cmake/install.cmake)
endif()

if(GCSI_SANITISE)
  set(sanitisers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(gcsi_core PRIVATE ${sanitisers} -Og -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(gcsi_core INTERFACE ${sanitisers})
  target_precompile_headers(gcsi_core PRIVATE cmake/sanitised.hpp)
endif()
