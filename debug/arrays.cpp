#include "debug/arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "isa/text.h"
#include "sim/launch_tensors.h"
#include "sim/view/forms.h"

namespace npusim::debug {
namespace {

/// The name and the bytes of "NAME+BYTES".
std::pair<std::string_view, std::optional<int64_t>> split_offset(std::string_view text) {
  const size_t plus = text.rfind('+');
  const auto bytes =
      plus == std::string_view::npos ? std::nullopt : parse_integer(trimmed(text.substr(plus + 1)));
  return {bytes ? trimmed(text.substr(0, plus)) : text, bytes};
}

std::optional<MemoryId> memory_named(const Chip& chip, std::string_view name) {
  for (size_t id = kGlobalMemory + 1; id < chip.memories.size(); ++id) {
    if (is_same_word(chip.memories[id].name, name)) {
      return id;
    }
  }
  return std::nullopt;
}

std::shared_ptr<const Region> borrowed(const Region* region) {
  return {std::shared_ptr<void>(), region};
}

Dimensions strides_in_lanes(const Chip& chip, const View& view, const Dimensions& shape,
                            const ArrayForm& form) {
  using enum ArrayForm::Layout;
  const Memory& memory = chip.memories[view.memory];
  const int64_t vector = std::max<int64_t>(1, chip.vector_bytes / view.element_bytes);
  const int64_t row = rounded_up(shape[3], form.layout == line_aligned ? vector : 1);
  const int64_t channel = rounded_up(shape[2] * row, form.layout == compact ? 1 : vector);
  return {divide_up(view.address / memory.bytes + shape[1], memory.lanes) * channel, channel, row,
          1};
}

Dimensions padded_to_four(const Shape& shape, int64_t filler) {
  if (shape.size() > 4) {
    throw InputError("a shape with a layout or strides has at most 4 dimensions");
  }
  Dimensions dimensions{filler, filler, filler, filler};
  std::ranges::copy_backward(shape, dimensions.end());
  return dimensions;
}

}  // namespace

Ranges Array::positions(const Ranges& indices) const {
  View placed = view;
  placed.position += shift;
  return positions_at(placed, bytes_of(indices, size_of(type)));
}

Values read(const Array& array) {
  return read(array, ranges_of({0, element_count(array.shape)}), array.shape);
}

Values read(const Array& array, const Ranges& indices, const Shape& shape) {
  const int64_t size = size_of(array.type);
  const Contents contents = contents_of(*array.region, array.view, bytes_of(indices, size));
  Values values{Tensor(array.type, shape), elements_of(contents.undefined, size)};
  std::ranges::copy(contents.bytes, values.tensor.bytes().begin());
  if (is_float(array.type)) {
    const uint64_t nan = from_double(array.type, std::nan(""));
    for_each_member(values.undefined, [&](int64_t index) {
      std::memcpy(&values.tensor.bytes()[index * size], &nan, size);
    });
  }
  return values;
}

Values read(const Program& program, const Variable& variable) {
  const DType type = program.instructions[variable.instruction].type;
  Values values{Tensor(type, {}), ranges_of({0, variable.is_defined ? 0 : 1})};
  std::memcpy(values.tensor.bytes().data(), &variable.bits, size_of(type));
  return values;
}

struct Scope::Origin : TensorHint {
  Space space{};
  int64_t shift = 0;
  std::shared_ptr<const Region> region{};
  MemoryId memory = kGlobalMemory;
  /// Positions in the region; those of the first lane, in a memory with lanes.
  Range bytes{};
};

Scope::Scope(const Tracker& observer, const CoreState& core, uint32_t instruction, size_t levels)
    : tracker(observer), state(core) {
  const Statements::Path& path = tracker.statements.path(instruction);
  line = tracker.statements[path[std::min(levels, path.size()) - 1]].line;
  for (size_t level = std::min(levels, path.size()); level-- > 0;) {
    callers_.push_back(tracker.statements[path[level]].location.caller);
  }
}

const Variable* Scope::variable(std::string_view name) const {
  const Variable* best = nullptr;
  std::tuple<size_t, ptrdiff_t, Moment> best_rank;
  for (const auto& [key, variable] : state.variables) {
    const std::string& own = name_of(tracker.program, variable);
    if (own != name && short_name(own) != name) {
      continue;
    }
    // A member lies between the innermost call's variables and its callers'.
    const auto call = std::ranges::find(callers_, std::get<1>(key));
    const ptrdiff_t nearness =
        own != short_name(own) ? 2 * std::ssize(callers_) - 1 : 2 * (callers_.end() - call);
    const std::tuple rank(variable.depth, nearness, variable.set_at);
    if (best == nullptr || rank > best_rank) {
      best = &variable;
      best_rank = rank;
    }
  }
  return best;
}

std::vector<const Variable*> Scope::variables() const {
  std::vector<const Variable*> found;
  for (const auto& [key, each] : state.variables) {
    if (std::ranges::count(callers_, std::get<1>(key)) != 0 &&
        variable(name_of(tracker.program, each)) == &each) {
      found.push_back(&each);
    }
  }
  std::ranges::sort(found, {}, &Variable::instruction);
  return found;
}

auto Scope::origin_in(BufferId own) const -> std::optional<Origin> {
  if (own >= state.used_at.size()) {
    return std::nullopt;
  }
  const LiveBuffer& buffer = state.core->context().buffers[own];
  if (!buffer.live || (buffer.memory != kGlobalMemory && !state.core->is_in_block())) {
    return std::nullopt;
  }
  const auto [space, shift] = tracker.space_of(state, buffer);
  return Origin{{},
                space,
                shift,
                borrowed(buffer.region),
                buffer.memory,
                Range{0, buffer.size}.shifted(buffer.position)};
}

auto Scope::origin_of(const Variable& variable) const -> std::optional<Origin> {
  const auto address = static_cast<int64_t>(variable.bits);
  std::optional<Origin> origin;
  if (variable.is_defined) {
    origin = tag_of(address) == 0 ? origin_of_memory(tracker.replay.chip.vector_memory)
                                  : origin_in(tag_of(address) - 1);
  }
  if (!origin) {
    return origin;
  }
  origin->bytes.begin += offset_of(address);
  if (!variable.shape.empty()) {
    origin->type = tracker.program.instructions[variable.instruction].type;
    const int64_t room = origin->bytes.size() / size_of(*origin->type);
    double elements = 1;
    for (const int64_t length : variable.shape) {
      elements *= length > 0 ? static_cast<double>(length) : HUGE_VAL;
    }
    if (elements <= static_cast<double>(room)) {
      origin->shape.emplace(variable.shape.begin(), variable.shape.end());
    }
  }
  return origin;
}

auto Scope::origin_of_memory(MemoryId memory) const -> std::optional<Origin> {
  for (BufferId own = 0; own < state.used_at.size(); ++own) {
    if (std::optional<Origin> origin = origin_in(own); origin && origin->memory == memory) {
      origin->bytes = {0, tracker.replay.chip.memories[memory].bytes};
      return origin;
    }
  }
  return std::nullopt;
}

auto Scope::origin_of_tensor(BufferId tensor) const -> std::optional<Origin> {
  const RunContext& run = state.core->run();
  Origin origin{{tracker.program.buffers[tensor].type, tracker.replay.shapes[tensor]},
                {Space::Kind::tensor, tensor}};
  // A launch may see only parts of a tensor; the rest stands as the launch found it.
  std::shared_ptr<Region> whole;
  const auto start_whole = [&] {
    const std::span<const std::byte> bytes = tracker.launch_tensors()->bytes_of(tensor);
    origin.region = whole = std::make_shared<Region>(Memory::Scope::chip, std::ssize(bytes));
    whole->write(origin.bytes = whole->extent(), bytes.data());
    tracker.launch_tensors()->undefined_of(tensor).for_each<false>(
        origin.bytes, [&](Range range) { whole->defined.add(range); });
  };
  for (BufferId own = 0; own < run.program.buffers.size(); ++own) {
    if (tracker.whole_buffer(own) != tensor) {
      continue;
    }
    const Region& part = *run.memory.tensor(own).region;
    const bool is_all =
        tracker.launch_tensors() == nullptr || tensor >= tracker.program.own_buffers ||
        part.extent().size() == std::ssize(tracker.launch_tensors()->bytes_of(tensor));
    if (is_all) {
      origin.space.id = tracker.whole_buffer(part.index);
      origin.region = borrowed(&part);
      origin.bytes = part.extent();
      return origin;
    }
    if (!whole) {
      start_whole();
    }
    const int64_t shift = offset_of(tracker.whole_address(address_of(own)));
    whole->write(part.extent().shifted(shift), part.host());
    whole->forget(part.extent().shifted(shift));
    part.defined.for_each<true>(part.extent(),
                                [&](Range range) { whole->defined.add(range.shifted(shift)); });
  }
  if (!whole && tensor < tracker.program.own_buffers) {
    start_whole();
  }
  return whole ? std::optional(origin) : std::nullopt;
}

auto Scope::origin_of_buffer(std::string_view name) const -> std::optional<Origin> {
  const Program& program = tracker.program;
  const std::vector<BufferId> copies = buffers_named(program, name);
  for (const BufferId id : copies) {
    if (auto tensor = program.buffers[id].is_tensor() ? origin_of_tensor(id) : std::nullopt) {
      return tensor;
    }
  }
  std::optional<BufferId> current;
  for (BufferId own = 0; own < state.used_at.size(); ++own) {
    if (std::ranges::count(copies, tracker.whole_buffer(own)) != 0 &&
        (!current || state.used_at[own] > state.used_at[*current])) {
      current = own;
    }
  }
  std::optional<Origin> origin = current ? origin_in(*current) : std::nullopt;
  if (!origin) {
    return origin;
  }
  const Buffer& declared = program.buffers[tracker.whole_buffer(*current)];
  origin->type = declared.type;
  origin->shape = declared.shape;
  // Plain bytes, such as a queue's, have the form of the tensor that was made of them last.
  const Variable* latest = nullptr;
  for (const auto& [key, variable] : state.variables) {
    if (!variable.shape.empty() && static_cast<int64_t>(variable.bits) == address_of(*current) &&
        (latest == nullptr || variable.set_at > latest->set_at)) {
      latest = &variable;
    }
  }
  if (latest != nullptr && (!declared.shape || declared.type == Buffer{}.type)) {
    return origin_of(*latest);
  }
  return origin;
}

std::optional<Array> Scope::array(std::string_view text, const ArrayForm& form) const {
  const Chip& chip = tracker.replay.chip;
  const auto [name, offset] = split_offset(text);
  const Variable* named = variable(name);
  const std::optional<BufferId> buffer = tracker.program.find_buffer(name);
  const std::optional<MemoryId> memory = memory_named(chip, name);
  std::optional<Origin> origin = named != nullptr ? origin_of(*named) : std::nullopt;
  // A parameter that points to a tensor has its name, but may move on, or be a pointer to bytes.
  const bool is_tensor = buffer && tracker.program.buffers[*buffer].is_tensor();
  if (is_tensor &&
      (!origin || origin->memory == kGlobalMemory || std::ranges::count(variables(), named) == 0)) {
    origin = origin_of_tensor(*buffer);
  } else if (named == nullptr) {
    origin = memory && (!buffer || offset) ? origin_of_memory(*memory) : origin_of_buffer(name);
  }
  if (!origin) {
    return std::nullopt;
  }
  origin->bytes.begin += offset.value_or(0);

  const Memory& home = chip.memories[origin->memory];
  const DType type = form.type.value_or(origin->type.value_or(DType::u8));
  const int64_t size = size_of(type);
  const int64_t first = origin->bytes.begin;
  const int64_t lane = home.lanes > 1 ? first / home.bytes : 0;
  const int64_t room = (origin->bytes.size() + lane * home.bytes) / size;
  Array array{{type, {}},
              origin->space,
              {.memory = origin->memory,
               .address = first,
               .position = first,
               .element_bytes = size_of(type)},
              origin->shift,
              origin->region};
  if (first < 0 || room < 0 || lane >= home.lanes) {
    throw InputError(fmt::format("'{}' points outside its buffer", text));
  }
  if (form.layout || form.strides || (form.shape && home.lanes > 1)) {
    if (!form.shape || (form.layout && home.lanes == 1)) {
      throw InputError(form.shape ? fmt::format("{} has no lanes to take a layout", home.name)
                                  : "a layout or strides need a shape");
    }
    array.shape = *form.shape;
    const Dimensions shape = padded_to_four(array.shape, 1);
    if (element_count(array.shape) > origin->region->extent().size() / size) {
      throw InputError(fmt::format("{} does not fit in {}", format_hint(array), home.name));
    }
    add_tensor_pieces(chip, array.view, shape,
                      form.strides ? padded_to_four(*form.strides, 0)
                                   : strides_in_lanes(chip, array.view, shape, form));
    return array;
  }
  const int64_t lanes = home.lanes - lane;
  const bool is_own_shape =
      origin->shape && origin->type == type && lanes == 1 && element_count(*origin->shape) <= room;
  // A workspace of any size declares more than it has on the host.
  const int64_t held = std::clamp<int64_t>((origin->region->host_bytes() - first) / size, 0, room);
  array.shape = form.shape ? *form.shape : is_own_shape ? *origin->shape : Shape{lanes * held};
  if (!form.shape && element_count(array.shape) > lanes * held) {
    array.shape.assign(1, lanes * held);
  }
  const int64_t each = element_count(array.shape) / lanes;
  if (each > room) {
    throw InputError(
        fmt::format("'{}' has {} elements of {}, fewer than {}", text, room, name_of(type), each));
  }
  array.view.pieces.push_back({0, 2, {lanes, each}, {home.bytes, size}});
  return array;
}

Values Values::at(int64_t index) const {
  const int64_t size = size_of(tensor.type());
  Values one{Tensor(tensor.type(), {}),
             ranges_of({0, meets(undefined, {index, index + 1}) ? 1 : 0})};
  std::ranges::copy(tensor.bytes().subspan(index * size, size), one.tensor.bytes().begin());
  return one;
}

Array array_of(BufferId tensor, const TensorType& form) {
  Array array{form, {Space::Kind::tensor, tensor}, {.element_bytes = size_of(form.type)}};
  array.view.pieces.push_back({0, 1, {element_count(form.shape)}, {size_of(form.type)}});
  return array;
}

std::vector<BufferId> buffers_named(const Program& program, std::string_view name) {
  std::vector<BufferId> found;
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    // A graph's layer puts its name first.
    std::string_view own = buffer.name;
    own.remove_prefix(own.starts_with(name) ? 0 : own.rfind('.') + 1);
    if (!own.starts_with(name)) {
      continue;
    }
    const std::string_view suffix = own.substr(name.size());
    const std::string_view number = trimmed(suffix, "[]_");
    const bool is_numbered = !number.empty() && std::ranges::all_of(number, is_digit);
    const auto is_twin = [&](const Buffer& other) {
      return &other != &buffer && !other.is_tensor() && other.location == buffer.location &&
             other.name.starts_with(buffer.name.substr(0, buffer.name.size() - suffix.size()));
    };
    if (suffix.empty() || (is_numbered && !buffer.is_tensor() &&
                           (suffix[0] == '[' || std::ranges::any_of(program.buffers, is_twin)))) {
      found.push_back(id);
    }
  }
  return found;
}

std::vector<std::string> names_of(const Replay& replay) {
  const Program& program = replay.program;
  std::set<std::string> names;
  for (const Buffer& buffer : program.buffers) {
    names.emplace(buffer.name.substr(0, buffer.name.find('[')));
  }
  for (const Instruction& instruction : program.instructions) {
    if (info(instruction.opcode).has(Trait::names_variable)) {
      names.emplace(short_name(program.strings[instruction.operands[0].value]));
    }
  }
  return {names.begin(), names.end()};
}

void require_name(const Replay& replay, std::string_view text) {
  const std::string_view name = short_name(split_offset(text).first);
  const std::vector<std::string> names = names_of(replay);
  const auto is_it = [&](const std::string& each) {
    return each.substr(0, each.find('[')) == name;
  };
  if (std::ranges::count(names, name) == 0 && std::ranges::none_of(names, is_it) &&
      buffers_named(replay.program, name).empty() && !memory_named(replay.chip, name)) {
    throw InputError(unknown_name("buffer or variable", name, names));
  }
}

}  // namespace npusim::debug
