# MPI's libraries differ in their ABI, and many machines have none, so only this program links one.
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's C++ bindings")
find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(assay-mpi main.cpp)
  target_link_libraries(assay-mpi PRIVATE assay_backends assay_cli MPI::MPI_CXX)
  add_dependencies(assay assay-mpi)
endif()
