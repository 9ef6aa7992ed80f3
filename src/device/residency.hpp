#pragma once

#include "device/capability.hpp"

namespace assay {

class Residency : public Capability {};

}  // namespace assay
