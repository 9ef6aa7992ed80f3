#pragma once

#include "device/capability.hpp"

namespace assay {

class Health : public Capability {};

}  // namespace assay
