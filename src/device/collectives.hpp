#pragma once

#include "device/capability.hpp"

namespace assay {

class Collectives : public Capability {};

}  // namespace assay
