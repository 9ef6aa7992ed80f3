#pragma once

#include "device/capability.hpp"

namespace assay {

class CacheControl : public Capability {};

}  // namespace assay
