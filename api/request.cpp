#include "api/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "isa/errors.h"
#include "isa/literals.h"

namespace npusim::api {

Dump parse_dump(std::string_view text) {
  const size_t equals = text.find('=');
  const std::string_view place = text.substr(0, equals);
  const size_t at = place.find('@');
  if (at == std::string_view::npos || at == 0) {
    throw InputError(fmt::format("expected BUFFER@LINE=FILE, not '{}'", text));
  }
  Dump dump{.buffer = std::string(place.substr(0, at))};
  std::string_view line = place.substr(at + 1);
  if (const size_t colon = line.rfind(':'); colon != std::string_view::npos) {
    dump.source_file = line.substr(0, colon);
    line.remove_prefix(colon + 1);
  }
  dump.line = static_cast<uint32_t>(
      parse_count("a dump's line", line, 1, std::numeric_limits<uint32_t>::max()));
  if (equals != std::string_view::npos) {
    dump.output_file = text.substr(equals + 1);
  }
  return dump;
}

TensorArgument& Request::tensor(std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &TensorArgument::name);
  return found != tensors.end() ? *found
                                : tensors.emplace_back(TensorArgument{.name = std::string(name)});
}

void Request::set(std::string_view name, const std::string& value) {
  if (name == "chip") {
    chip = value;
    loaded_chip = nullptr;
  } else if (name == "cores") {
    cores = static_cast<int>(parse_count(name, value, 1, kMostCores));
  } else if (name == "shape") {
    defaults.shape = parse_shape(value);
  } else if (name == "dtype") {
    defaults.type = parse_dtype(value);
  } else if (name == "seed") {
    seed = static_cast<uint64_t>(parse_count(name, value, 0, std::numeric_limits<int64_t>::max()));
  } else if (name.starts_with(sources::kChipPrefix)) {
    set_parameter(chip_parameters, name.substr(sources::kChipPrefix.size()), value);
  } else if (name.starts_with(sources::kDefinePrefix)) {
    const std::string_view macro = name.substr(sources::kDefinePrefix.size());
    std::erase_if(source.defines, [&](std::string_view define) {
      return define.substr(0, define.find('=')) == macro;
    });
    source.defines.push_back(fmt::format("{}={}", macro, value));
  } else {
    set_parameter(parameters, name, value);
  }
}

}  // namespace npusim::api
