// An NVML for a node of ASSAY_MOCK_CARDS healthy H100s. ASSAY_MOCK_FAULT lists faults as NAME@CARD.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace {

constexpr int kNotSupported = 3;
constexpr int kLost = 15;

int cards[16];

int index_of(void* card) { return static_cast<int>(static_cast<int*>(card) - cards); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has(void* card, const std::string& fault) {
  return ("," + variable("ASSAY_MOCK_FAULT"))
             .find("," + fault + "@" + std::to_string(index_of(card))) != std::string::npos;
}

// Structures are written by the offsets of NVIDIA's header.
template <class T>
int put(void* structure, std::size_t offset, T value) {
  std::memcpy(static_cast<char*>(structure) + offset, &value, sizeof value);
  return 0;
}

bool is_version(void* structure, unsigned size, unsigned version) {
  return *static_cast<unsigned*>(structure) == (size | version << 24);
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(void* count) {
  return put(count, 0, std::stoi(variable("ASSAY_MOCK_CARDS")));
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** card) {
  *card = &cards[index];
  return has(*card, "lost") ? kLost : 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** card) {
  *card = &cards[std::stoi(std::strrchr(uuid, '-') + 1)];
  return 0;
}

int nvmlDeviceGetUUID(void* card, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-%s-%d", variable("ASSAY_NODE").c_str(), index_of(card));
  return 0;
}

int nvmlDeviceGetName(void* /*card*/, char* text, unsigned size) {
  std::snprintf(text, size, "NVIDIA H100 80GB HBM3");
  return 0;
}

int nvmlDeviceGetPciInfo_v3(void* card, void* place) {
  return put(place, 20, 0x97 + index_of(card));
}

int nvmlDeviceGetCudaComputeCapability(void* /*card*/, int* major, int* minor) {
  *major = 9;
  *minor = 0;
  return 0;
}

int nvmlDeviceGetMemoryInfo_v2(void* /*card*/, void* memory) { return put(memory, 8, 80ULL << 30); }

int nvmlDeviceGetComputeRunningProcesses_v3(void* card, unsigned* count, void* processes) {
  constexpr int kTooSmall = 7;
  const unsigned room = std::exchange(*count, has(card, "tenant") ? 1 : 0);
  if (*count == 0) return 0;
  return room == 0 ? kTooSmall : put(processes, 0, 1) + put(processes, 8, 2ULL << 30);
}

int nvmlDeviceGetEccMode(void* /*card*/, void* now, void* /*next*/) { return put(now, 0, 1); }
int nvmlDeviceGetTemperature(void* /*card*/, int /*sensor*/, void* heat) {
  return put(heat, 0, 60);
}

int nvmlDeviceGetTotalEccErrors(void* /*card*/, int /*kind*/, int /*span*/, void* count) {
  return put(count, 0, 0ULL);
}

int nvmlDeviceGetNvLinkState(void* /*card*/, unsigned link, void* active) {
  return link < 18 ? put(active, 0, 1) : kNotSupported;
}

int nvmlDeviceGetCurrPcieLinkGeneration(void* card, void* value) {
  return put(value, 0, has(card, "asleep") ? 1 : 5);
}
int nvmlDeviceGetCurrPcieLinkWidth(void* card, void* value) {
  return put(value, 0, has(card, "asleep") || has(card, "lanes") ? 4 : 16);
}
int nvmlDeviceGetMaxPcieLinkGeneration(void* /*card*/, void* value) { return put(value, 0, 5); }
int nvmlDeviceGetMaxPcieLinkWidth(void* /*card*/, void* value) { return put(value, 0, 16); }

int nvmlDeviceGetFieldValues(void* card, int /*count*/, unsigned* field) {
  const unsigned id = *field;
  put(field, 24, 1);
  put(field, 28, id == 82 || id == 230 ? 0 : kNotSupported);
  return put(field, 32,
             id == 82                ? (has(card, "hot_memory") ? 97 : 70)
             : has(card, "recovery") ? 1
                                     : 0);
}

int nvmlDeviceGetSramEccErrorStatus(void* card, void* status) {
  if (!is_version(status, 104, 1)) return kNotSupported;
  put(status, 40, has(card, "sram") ? 2ULL : 0ULL);
  return put(status, 96, has(card, "worn") ? 1 : 0);
}

int nvmlDeviceGetRepairStatus(void* card, void* status) {
  return is_version(status, 12, 1) ? put(status, 8, has(card, "repair") ? 1 : 0) : kNotSupported;
}

int nvmlDeviceGetGpuFabricInfoV(void* card, void* fabric) {
  if (!is_version(fabric, 36, 2)) return kNotSupported;
  put(fabric, 24, has(card, "clique") ? 7 : 2);
  put<unsigned char>(fabric, 28, has(card, "no_fabric") ? 2 : 3);
  return put(fabric, 32, has(card, "degraded") ? 0xa9 : 0xaa);
}

}  // extern "C"
