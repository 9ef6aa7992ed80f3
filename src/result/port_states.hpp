// InfiniBand's numbers for a port's state, which are the values of health.network.state.
#pragma once

namespace assay {

constexpr double kPortDown = 1;
constexpr double kPortActive = 4;

}  // namespace assay
