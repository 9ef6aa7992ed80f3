// The two files of the CANN SHMEM CMO example, with its columns and its way of writing sizes.
#pragma once

#include <filesystem>

#include "result/result.hpp"

namespace assay {

// FOLDER/N, where N is the number that ends the device's id, or 0. Creates the folder. Throws
// UsageError if the device's files could not be written there.
std::filesystem::path prepare_cmo_files(const std::filesystem::path& folder,
                                        const DeviceInfo& device);

// From a record of cache.prefetch that has just been measured.
void write_cmo_files(const std::filesystem::path& folder, const DeviceInfo& device,
                     const Record& record);

}  // namespace assay
