#pragma once

#include <memory>

#include "device/device.hpp"

namespace assay {

// A node of planted cards, "card:0" and up, that offer all that `assay check` uses. The environment
// describes it:
//   ASSAY_FAKE_CARDS  their number; without it there is no back end, and this gives null.
//   ASSAY_FAKE_MODEL  their name.
//   ASSAY_FAKE_FAULT  faults with their cards, as "slow@3,bit@0". fake_node.cpp lists them.
//   ASSAY_FAKE_LOG    a file that gets "+WHAT CARD" and "-WHAT CARD" around each card's work. With
//                     it, no card's memory test or soak goes on until those of all have begun.
std::unique_ptr<Backend> fake_node();

}  // namespace assay
