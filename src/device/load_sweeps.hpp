#pragma once

#include "device/capability.hpp"

namespace assay {

class LoadSweeps : public Capability {};

}  // namespace assay
