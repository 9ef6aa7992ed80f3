#pragma once

#include <string>
#include <string_view>

#include "result/result.hpp"

namespace assay {

// What a log may leave unsaid. Each outranks the log.
struct ImportHints {
  std::string operation;  // Of nccl-tests.
  int ranks = 0;
  std::string host;
  std::string device_name;
};

// The output of nccl-tests, nvbandwidth or BabelStream, in assay's ids and conventions. A run that
// failed or was cut short gives a record that says so. Throws UsageError with the cause.
Result import_log(std::string_view text, const ImportHints& hints);

}  // namespace assay
