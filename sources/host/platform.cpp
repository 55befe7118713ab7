#include "sources/host/platform.h"

#include <fmt/format.h>

#include <algorithm>

#include "isa/chip/parameters.h"
#include "isa/chip/timing.h"

namespace npusim::sources::host {

std::string chip_fact(const Chip& chip, std::string_view name) {
  const std::vector<ChipParameter> parameters = chip_parameters(chip);
  const auto found = std::ranges::find(parameters, name, &ChipParameter::name);
  return found == parameters.end() ? "" : found->value;
}

// The keys are those of the vendor's platform files.
std::string platform_variable(const Chip& chip, int cores) {
  std::string text = "NPUSIM_PLATFORM=";
  const auto add = [&](std::string_view key, const auto& value) {
    text += fmt::format("{}={} ", key, value);
  };
  const auto first_word = [](const std::string& words) { return words.substr(0, words.find(' ')); };
  add("SoC_version", first_word(chip_fact(chip, "tik.socs")));
  add("Short_SoC_version", chip_fact(chip, "tik.short_name"));
  constexpr std::string_view kArchitecture = "__NPU_ARCH__=";
  if (const size_t at = chip.kinds[0].macros.find(kArchitecture); at != std::string::npos) {
    add("NpuArch", first_word(chip.kinds[0].macros.substr(at + kArchitecture.size())));
  }

  const bool is_split = chip.kinds.size() > 1;
  const int vectors = cores != 0 ? std::min(cores, chip.cores) : chip.cores;
  const int cubes = is_split ? std::max(vectors / chip.kinds[1].serves, 1) : vectors;
  add("core_type_list", is_split ? "CubeCore,VectorCore" : "AICore");
  add("cube_vector_combine", is_split ? "split" : "fuse");
  add("ai_core_cnt", cubes);
  add("cube_core_cnt", cubes);
  add("vector_core_cnt", is_split ? vectors : 0);
  add("library_workspace_size", chip.library_workspace_bytes);
  add("cube_freq", chip.clock_mhz);
  add("ubblock_size", chip.block_bytes);
  add("l2_size", chip.timing->shared.cache_bytes);
  constexpr std::pair<std::string_view, std::string_view> kSizes[] = {
      {"gm", "memory_size"}, {"ub", "ub_size"},    {"l1", "l1_size"}, {"l0a", "l0_a_size"},
      {"l0b", "l0_b_size"},  {"l0c", "l0_c_size"}, {"bt", "bt_size"}, {"fb", "fb0_size"}};
  for (const auto& [name, key] : kSizes) {
    const auto memory = std::ranges::find(chip.memories, name, &Memory::name);
    add(key, memory == chip.memories.end() ? 0 : memory->bytes);
  }
  const auto each_cycle = [&](double gb_per_s) {
    return static_cast<int64_t>(gb_per_s * 1000 / chip.clock_mhz / cubes);
  };
  add("l2_rate", each_cycle(chip.timing->shared.cache_read_gb_per_s));
  add("ddr_rate", each_cycle(chip.timing->shared.dram_gb_per_s));
  if (is_split) {
    add("Intrinsic_fix_pipe_l0c2out", "float16,float32,int32,int8,bfloat16");
    add("Intrinsic_data_move_l12bt", "float16,float32,int32");
  }
  return text;
}

}  // namespace npusim::sources::host
