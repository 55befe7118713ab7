#pragma once

// The chip, as host code sees it. npusim passes its facts in NPUSIM_PLATFORM.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

// clang-format off
enum class NpuArch : uint32_t {
  DAV_1001 = 1001, DAV_2002 = 2002, DAV_2102 = 2102, DAV_2201 = 2201, DAV_3002 = 3002,
  DAV_3003 = 3003, DAV_3004 = 3004, DAV_3102 = 3102, DAV_3113 = 3113, DAV_3505 = 3505,
  DAV_3510 = 3510, DAV_5102 = 5102, DAV_RESV = 0xffff,
};
// clang-format on

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
 public:
  /// Keys are those of the vendor's platform files, in whichever section.
  bool GetPlatformRes(const std::string& /*section*/, const std::string& key,
                      std::string& value) const {
    const char* facts = std::getenv("NPUSIM_PLATFORM");
    const std::string all = std::string(" ") + (facts == nullptr ? "" : facts);
    const size_t at = all.find(' ' + key + '=');
    if (at == std::string::npos) {
      return false;
    }
    const size_t start = at + key.size() + 2;
    value = all.substr(start, all.find(' ', start) - start);
    return true;
  }
  bool GetPlatformResWithLock(const std::string& section, const std::string& key,
                              std::string& value) const {
    return GetPlatformRes(section, key, value);
  }
  uint32_t GetCoreNumByType(const std::string& type) const {
    return Number(type == "VectorCore" ? "vector_core_cnt" : "ai_core_cnt");
  }
  void SetCoreNumByCoreType(const std::string& type) { cores_ = GetCoreNumByType(type); }
  void SetCoreNum(const uint32_t& cores) { cores_ = cores; }
  uint32_t GetCoreNum() const {
    return cores_ != 0 ? cores_ : GetCoreNumByType(IsSplit() ? "VectorCore" : "AiCore");
  }
  void GetLocalMemSize(const LocalMemType& type, uint64_t& bytes) const {
    constexpr const char* kKeys[] = {"l0_a_size", "l0_b_size",   "l0_c_size", "l1_size", "l2_size",
                                     "ub_size",   "memory_size", "fb0_size",  "bt_size", ""};
    bytes = Number(kKeys[static_cast<int>(type)]);
  }
  void GetLocalMemBw(const LocalMemType& type, uint64_t& bytes_a_cycle) const {
    bytes_a_cycle = type == LocalMemType::L2    ? Number("l2_rate")
                    : type == LocalMemType::HBM ? Number("ddr_rate")
                                                : 0;
  }

  // npusim's own.
  std::string Text(const char* key) const {
    std::string value;
    GetPlatformRes("", key, value);
    return value;
  }
  uint64_t Number(const char* key) const { return std::strtoull(Text(key).c_str(), nullptr, 10); }
  bool IsSplit() const { return Text("cube_vector_combine") == "split"; }

 private:
  uint32_t cores_ = 0;
};

/// The older form of the same facts.
struct PlatformInfo {
  struct {
    std::string short_soc_version;
  } str_info;
  struct {
    uint32_t ai_core_cnt, vector_core_cnt;
    uint64_t memory_size, l2_size;
  } soc_info{};
  struct {
    uint64_t cube_freq, l0_a_size, l0_b_size, l0_c_size, l1_size, ub_size, ubblock_size;
  } ai_core_spec{};
};
struct OptionalInfo {
  std::string soc_version;
  uint32_t ai_core_num = 0;
};
struct OptionalInfos {
  std::string GetSocVersion() const { return PlatFormInfos().Text("SoC_version"); }
  uint32_t GetAICoreNum() const { return PlatFormInfos().GetCoreNumByType("AiCore"); }
};

/// It has the simulated chip, whichever the caller names. Each call returns 0, for success.
struct PlatformInfoManager {
  static PlatformInfoManager& Instance() {
    static PlatformInfoManager manager;
    return manager;
  }
  static PlatformInfoManager& GeInstance() { return Instance(); }

  uint32_t InitializePlatformInfo() { return 0; }
  uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional) {
    const PlatFormInfos chip;
    info = {{chip.Text("Short_SoC_version")},
            {chip.GetCoreNumByType("AiCore"), chip.GetCoreNumByType("VectorCore"),
             chip.Number("memory_size"), chip.Number("l2_size")},
            {chip.Number("cube_freq"), chip.Number("l0_a_size"), chip.Number("l0_b_size"),
             chip.Number("l0_c_size"), chip.Number("l1_size"), chip.Number("ub_size"),
             chip.Number("ubblock_size")}};
    optional = {chip.Text("SoC_version"), info.soc_info.ai_core_cnt};
    return 0;
  }
  uint32_t GetPlatformInfo(const std::string& /*soc*/, PlatformInfo& info, OptionalInfo& optional) {
    return GetPlatformInfoWithOutSocVersion(info, optional);
  }
  /// These two describe the chip as soon as they exist.
  uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
  uint32_t GetPlatformInfos(const std::string& /*soc*/, PlatFormInfos&, OptionalInfos&) {
    return 0;
  }
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
// clang-format off
enum class SocVersion {
  ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_95 = ASCEND950, ASCEND910_55,
  AS31XM1, ASCEND031, ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A,
  HI3796CV300CS, HI3796CV300ES, MC61AM21A, MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350,
  RESERVED_VERSION = 99999,
};
// clang-format on

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* info) : info_(info) {}

  uint32_t GetCoreNum() const { return info_->GetCoreNum(); }
  uint32_t GetCoreNumAic() const { return info_->GetCoreNumByType("AiCore"); }
  uint32_t GetCoreNumAiv() const {
    return info_->GetCoreNumByType(info_->IsSplit() ? "VectorCore" : "AiCore");
  }
  /// The 310P's extra vector cores, which npusim does not model.
  uint32_t GetCoreNumVector() const { return 0; }
  uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
    if (cubes == 0 || cubes > vectors) {
      return slices;
    }
    const uint32_t ratio = vectors / cubes;
    const uint32_t blocks = (slices + ratio - 1) / ratio;
    return ratio == 2 && blocks > cubes ? 0 : blocks;
  }
  uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
    return CalcTschNumBlocks(slices, cubes, vectors);
  }

  uint32_t GetLibApiWorkSpaceSize() const { return info_->Number("library_workspace_size"); }
  uint32_t GetResCubeGroupWorkSpaceSize() const { return info_->IsSplit() ? 1 << 20 : -1; }
  uint32_t GetResGroupBarrierWorkSpaceSize() const { return GetResCubeGroupWorkSpaceSize(); }
  void GetCoreMemSize(const CoreMemType& type, uint64_t& bytes) const {
    info_->GetLocalMemSize(static_cast<fe::LocalMemType>(type), bytes);
    // The library keeps these for messages between cores.
    bytes -= info_->IsSplit() && (type == CoreMemType::UB || type == CoreMemType::L1) ? 256 : 0;
    bytes -= type == CoreMemType::UB ? reserved_ : 0;
  }
  void GetCoreMemBw(const CoreMemType& type, uint64_t& bytes_a_cycle) const {
    info_->GetLocalMemBw(static_cast<fe::LocalMemType>(type), bytes_a_cycle);
  }
  void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << static_cast<int>(size); }

  /// The 910C answers as a 910B.
  SocVersion GetSocVersion() const {
    return GetCurNpuArch() == NpuArch::DAV_2201   ? SocVersion::ASCEND910B
           : GetCurNpuArch() == NpuArch::DAV_2002 ? SocVersion::ASCEND310P
                                                  : SocVersion::RESERVED_VERSION;
  }
  NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(info_->Number("NpuArch")); }
  /// Only later chips have vector registers.
  uint32_t GetVecRegLen() const { return 0; }

 private:
  fe::PlatFormInfos* info_;
  uint32_t reserved_ = 0;
};

class PlatformAscendCManager {
 public:
  /// It is the simulated chip, whichever the caller names.
  static PlatformAscendC* GetInstance(const char* /*soc*/ = nullptr) {
    static fe::PlatFormInfos info;
    static PlatformAscendC platform(&info);
    return &platform;
  }
};

}  // namespace platform_ascendc
