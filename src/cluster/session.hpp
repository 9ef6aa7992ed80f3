// How a job's worker meets the other ranks, whatever it measures.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/job.hpp"

namespace assay::cluster {

class Session {
 public:
  // Returns when all processes have met. Throws UsageError if they are not the launcher's job.
  Session(const Job& job, Supervised& supervisor);

  Communicator& ranks() const { return on_devices_ ? *on_devices_ : *mpi_; }

  // For barriers and results: MPI where there is one, as in nccl-tests.
  Communicator& processes() const { return mpi_ ? *mpi_ : *on_devices_; }

  // Of each process.
  const std::vector<std::string>& hosts() const { return hosts_; }

  // `ranks`, `nodes`, `library` and `launcher`.
  Attributes params() const;

  const std::vector<std::string>& notices() const { return notices_; }

  // No process may end before all have saved and printed, or the launcher could kill them.
  void part(Supervised& supervisor) const;

 private:
  void check_mpi() const;
  void join_devices();

  const Job& job_;
  std::unique_ptr<Communicator> mpi_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Collectives> collectives_;
  std::unique_ptr<Communicator> on_devices_;
  std::vector<std::string> hosts_;
  std::vector<std::string> notices_;
};

}  // namespace assay::cluster
