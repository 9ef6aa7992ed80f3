#include "device/device.hpp"

#include "device/access_patterns.hpp"
#include "device/atomics.hpp"
#include "device/cache_control.hpp"
#include "device/collectives.hpp"
#include "device/core_links.hpp"
#include "device/elementwise.hpp"
#include "device/gemm.hpp"
#include "device/health.hpp"
#include "device/host_link.hpp"
#include "device/instruction_timing.hpp"
#include "device/kernel_launcher.hpp"
#include "device/launching.hpp"
#include "device/layout_chase.hpp"
#include "device/load_sweeps.hpp"
#include "device/patched_code.hpp"
#include "device/peak_math.hpp"
#include "device/peer_links.hpp"
#include "device/pointer_chase.hpp"
#include "device/residency.hpp"
#include "device/scratchpad.hpp"
#include "device/streaming.hpp"
#include "device/tiled_add.hpp"

namespace assay {

std::unique_ptr<PointerChase> Device::pointer_chase() { return nullptr; }
std::unique_ptr<Streaming> Device::streaming() { return nullptr; }
std::unique_ptr<PeakMath> Device::peak_math() { return nullptr; }
std::unique_ptr<Gemm> Device::gemm() { return nullptr; }
std::unique_ptr<PatchedCode> Device::patched_code() { return nullptr; }
std::unique_ptr<KernelLauncher> Device::kernel_launcher() { return nullptr; }
std::unique_ptr<AccessPatterns> Device::access_patterns() { return nullptr; }
std::unique_ptr<Atomics> Device::atomics() { return nullptr; }
std::unique_ptr<CoreLinks> Device::core_links() { return nullptr; }
std::unique_ptr<Elementwise> Device::elementwise() { return nullptr; }
std::unique_ptr<HostLink> Device::host_link() { return nullptr; }
std::unique_ptr<Launching> Device::launching() { return nullptr; }
std::unique_ptr<PeerLinks> Device::peer_links() { return nullptr; }
std::unique_ptr<LayoutChase> Device::layout_chase() { return nullptr; }
std::unique_ptr<InstructionTiming> Device::instruction_timing() { return nullptr; }
std::unique_ptr<Scratchpad> Device::scratchpad() { return nullptr; }
std::unique_ptr<CacheControl> Device::cache_control() { return nullptr; }
std::unique_ptr<Collectives> Device::collectives() { return nullptr; }
std::unique_ptr<Health> Device::health() { return nullptr; }
std::unique_ptr<LoadSweeps> Device::load_sweeps() { return nullptr; }
std::unique_ptr<Residency> Device::residency() { return nullptr; }
std::unique_ptr<TiledAdd> Device::tiled_add() { return nullptr; }

}  // namespace assay
