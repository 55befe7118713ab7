#include "sim/core/printing.h"

#include <fmt/printf.h>

#include "isa/numbers.h"

namespace npusim {
namespace {

std::string read_text(CoreContext& core, uint64_t address) {
  const LiveBuffer& buffer = core.buffers.at(address);
  std::string text;
  for (int64_t offset = offset_of(address); offset >= 0 && offset < buffer.size; ++offset) {
    const Range bytes = Range{0, 1}.shifted(buffer.position + offset);
    std::byte byte{};
    buffer.region->read(bytes, &byte);
    if (!buffer.region->defined.contains(bytes) || byte == std::byte{0}) {
      break;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

/// `flags` runs from the percent sign up to the length modifier.
std::string format_one(CoreContext& core, const std::string& flags, std::string_view length,
                       char conversion, uint64_t bits) {
  const std::string specification = flags + conversion;
  const bool is_wide = length.find_first_of("ljzt") != std::string_view::npos;
  if (std::string_view("fFeEgGaA").find(conversion) != std::string_view::npos) {
    return fmt::sprintf(specification, from_register<double>(bits));
  }
  switch (conversion) {
    case 's': return fmt::sprintf(specification, read_text(core, bits));
    case 'p': return fmt::format("{:#x}", bits);
    case 'c': return fmt::sprintf(specification, static_cast<char>(bits));
    case 'd':
    case 'i': return fmt::sprintf(flags + "lld", static_cast<int64_t>(bits));
    default:
      return fmt::sprintf(flags + "ll" + conversion, is_wide ? bits : static_cast<uint32_t>(bits));
  }
}

}  // namespace

std::string format_values(CoreContext& core, const Operands& operands, size_t first) {
  constexpr size_t kLongestFlags = 8;
  const std::string& format = core.program.strings[operands[first - 1]];
  std::string text;
  size_t next = first;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || format.compare(at, 2, "%%") == 0) {
      text += format[at];
      at += format[at] == '%' ? 1 : 0;
      continue;
    }
    const size_t length = format.find_first_not_of("-+ #0123456789.", at + 1);
    const size_t end = format.find_first_not_of("hljztL", length);
    try {
      if (end == std::string::npos || length - at > kLongestFlags ||
          next >= operands.instruction().operands.size()) {
        throw fmt::format_error("it is cut short, too wide, or has no value");
      }
      text += format_one(core, format.substr(at, length - at),
                         std::string_view(format).substr(length, end - length), format[end],
                         operands[next++]);
    } catch (const fmt::format_error& error) {
      core.reporter.stop(FindingKind::unsupported,
                         fmt::format("npusim cannot print conversion {} of the format: {}",
                                     next - first + 1, error.what()),
                         "give each conversion, such as %d or %.3f, one value");
    }
    at = end;
  }
  return text;
}

std::string format_elements(CoreContext& core, const Operands& operands) {
  const DType type = operands.instruction().type;
  const LiveBuffer& buffer = core.buffers.at(operands[1]);
  const int64_t offset = offset_of(operands[1]);
  const auto count = static_cast<int64_t>(operands[2]);
  const int64_t size = size_of(type);
  if (count < 0 || count > INT32_MAX) {
    core.resolver.out_of_range(fmt::format("dump is asked for {} elements", count));
  }
  if (!buffer.holds(offset, {0, count * size}, false)) {
    core.buffers.report_overrun(buffer, offset, {0, count * size}, false);
    core.reporter.stop();
  }
  std::string text = core.program.strings[operands[0]];
  for (int64_t i = 0; i < count; ++i) {
    const Range bytes = Range{0, size}.shifted(buffer.position + offset + i * size);
    uint64_t bits = 0;
    buffer.region->read(bytes, reinterpret_cast<std::byte*>(&bits));
    text += !buffer.region->defined.contains(bytes) ? " ?" : visit_type(type, [&](auto element) {
      return fmt::format(" {}", widen(from_register<StorageOf<element()>>(bits)));
    });
  }
  return text + '\n';
}

}  // namespace npusim
