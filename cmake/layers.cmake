# Most of a small file's compile time would go to the same few headers.
set(common_headers <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory>
    <numeric> <optional> <set> <span> <string> <thread> <variant> <vector> <fmt/format.h>
    <fmt/ranges.h>)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/common_headers.cpp CONTENT "")
add_library(assay_common_headers OBJECT ${PROJECT_BINARY_DIR}/common_headers.cpp)
target_link_libraries(assay_common_headers PRIVATE fmt::fmt)
target_precompile_headers(assay_common_headers PRIVATE ${common_headers})

# add_layer(TARGET PATTERN... [EXCEPT FILE...]): a library of the files that match.
function(add_layer target)
  cmake_parse_arguments(layer "" "" EXCEPT ${ARGN})
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
       ${layer_UNPARSED_ARGUMENTS})
  list(REMOVE_ITEM sources ${layer_EXCEPT} "")
  add_library(${target} STATIC ${sources})
  target_precompile_headers(${target} REUSE_FROM assay_common_headers)
endfunction()
