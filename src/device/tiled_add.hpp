#pragma once

#include "device/capability.hpp"

namespace assay {

class TiledAdd : public Capability {};

}  // namespace assay
