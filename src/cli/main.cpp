#include "backends/backends.hpp"
#include "cli/command.hpp"

int main(int argc, char** argv) {
  return assay::run_program(argc, argv, {assay::all_backends(), assay::all_probes()});
}
