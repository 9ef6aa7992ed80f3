# Compiles kernels/slate.cu to cubins and embeds them in assay_cuda, where they are patched at run
# time. The short loop loads faster; the long one outgrows the instruction caches.

set(cubins "")
set(assembly "")
set(names "")
set(entries "")
foreach(arch IN LISTS ASSAY_CUDA_ARCHS)
  foreach(slots 280 20520)
    set(name slate_${arch}_${slots})
    set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
    add_custom_command(OUTPUT ${cubin}
      COMMAND ${CMAKE_CUDA_COMPILER} -cubin -std=c++17 -arch=sm_${arch} -DSLOTS=${slots}
              "$<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>"
              -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/kernels/slate.cu -o ${cubin}
      DEPENDS kernels/slate.cu kernels/slate.hpp kernels/block_clock.cuh kernels/block_clock.hpp
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND cubins ${cubin})
    string(APPEND assembly ".globl ${name}, ${name}_end\n")
    string(APPEND assembly "${name}: .incbin \"${cubin}\"\n${name}_end:\n")
    string(APPEND names "extern \"C\" const char ${name}[], ${name}_end[];\n")
    string(APPEND entries "{${arch}, {${name}, ${name}_end}},\n")
  endforeach()
endforeach()

set(source ${CMAKE_CURRENT_BINARY_DIR}/slate_cubins.cpp)
file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "backends/cuda/slate_cubins.hpp"

asm(R"(.pushsection .rodata
@assembly@.popsection)");

@names@
std::vector<assay::cuda::SlateCubin> assay::cuda::slate_cubins() {
  return {@entries@};
}
]])
set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${cubins}")
target_sources(assay_cuda PRIVATE ${source})
target_link_libraries(assay_cuda PRIVATE assay_sass)
