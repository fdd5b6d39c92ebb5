cmake_minimum_required(VERSION 3.20...4.0)
project(adahmm LANGUAGES CXX)

# Elsewhere, the kernels start plain threads. scikit-learn's wheels bring an OpenMP runtime, and on
# macOS a second copy of it crashes the process. GNU's copies, on Linux, live side by side.
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux on_linux)
option(ADAHMM_OPENMP "Use OpenMP where the compiler has it" ${on_linux})
option(ADAHMM_WERROR "Treat warnings in our own C++ as errors" OFF)
option(ADAHMM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(ADAHMM_LEVELS all CACHE STRING "Instruction sets: all, native (the best here), or a list")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
if(ADAHMM_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !(defined(__x86_64__) || defined(_M_X64))
  #error
  #endif
  int main() {}" ADAHMM_X86_64)
set(all_levels baseline)
if(ADAHMM_X86_64)
  list(APPEND all_levels x86_64_v3 x86_64_v4)
endif()
set(native_levels ${all_levels})
if(ADAHMM_LEVELS MATCHES native AND ADAHMM_X86_64 AND NOT CMAKE_CROSSCOMPILING)
  try_run(best is_built ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/cpp/bindings/detect.cpp
    COMPILE_DEFINITIONS -DADAHMM_PROBE)
  list(GET all_levels ${best} native_levels)
endif()
string(REPLACE "," ";" ADAHMM_LEVELS "${ADAHMM_LEVELS}")
list(TRANSFORM ADAHMM_LEVELS REPLACE "^all$" "${all_levels}")
list(TRANSFORM ADAHMM_LEVELS REPLACE "^native$" "${native_levels}")
list(REMOVE_DUPLICATES ADAHMM_LEVELS)
foreach(level IN LISTS ADAHMM_LEVELS)
  if(NOT level IN_LIST all_levels)
    message(FATAL_ERROR "ADAHMM_LEVELS must be all, native or some of ${all_levels}, not ${level}")
  endif()
endforeach()
message(STATUS "adahmm's instruction sets: ${ADAHMM_LEVELS}")

function(add_extension name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  if(MSVC)
    target_compile_options(${name} PRIVATE /bigobj /W3 $<$<BOOL:${ADAHMM_WERROR}>:/WX>)
  else()
    # Eigen's packet types carry attributes that templates ignore, harmlessly.
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-ignored-attributes -fno-math-errno
      $<$<BOOL:${ADAHMM_WERROR}>:-Werror>)
  endif()
  if(ADAHMM_SANITIZE)
    target_compile_options(${name} PRIVATE -Og -g1 -fsanitize=address,undefined
      -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
  install(TARGETS ${name} DESTINATION adahmm/core)
endfunction()

# Each of these folders is compiled as one file, since its files spend most of their time on the
# same headers.
foreach(folder bindings bindings/events emissions/families)
  file(GLOB group CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  string(MAKE_C_IDENTIFIER ${folder} name)
  set_source_files_properties(${group} PROPERTIES UNITY_GROUP ${name})
  list(APPEND sources ${group})
endforeach()
set_source_files_properties(cpp/emissions/mixtures.cpp PROPERTIES UNITY_GROUP emissions_families)
file(GLOB others CONFIGURE_DEPENDS cpp/*/*.cpp)
list(APPEND sources ${others})
list(REMOVE_DUPLICATES sources)
list(FILTER sources EXCLUDE REGEX "/cpp/bindings/detect\\.cpp$")

if(MSVC)
  set(flags_x86_64_v3 /arch:AVX2)
  set(flags_x86_64_v4 /arch:AVX512)
else()
  set(flags_x86_64_v3 -march=x86-64-v3)
  # GCC 12 warns about its own AVX-512 headers. The other levels check the same sources.
  set(flags_x86_64_v4 -march=x86-64-v4
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()

# Two instruction sets in one module would mix their inline functions at link time.
foreach(level IN LISTS ADAHMM_LEVELS)
  add_extension(_${level} ${sources})
  set_target_properties(_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_include_directories(_${level} PRIVATE cpp)
  target_include_directories(_${level} SYSTEM PRIVATE cpp/third_party/eigen)
  target_compile_definitions(_${level} PRIVATE ADAHMM_MODULE=_${level} EIGEN_DONT_PARALLELIZE)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(_${level} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  target_compile_options(_${level} PRIVATE ${flags_${level}})
endforeach()
if(ADAHMM_X86_64)
  add_extension(_detect cpp/bindings/detect.cpp)
endif()
