#pragma once

// Cuts consecutive elements into shares for the cores and tiles for local memory.

#include "kernels/layer.h"

namespace npusim {

/// The elements in a line of global memory. Cores that keep to whole lines do not queue for each
/// other's.
int64_t line_elements(const Chip& chip, DType type);

/// What a kernel keeps in local memory.
struct TilePlan {
  /// The names of the tile-sized buffers in each slot.
  std::vector<std::string> buffers{};
  /// Those that the slots share, since only the compute stage uses them.
  std::vector<std::string> scratch{};
  /// Bytes that earlier buffers take.
  int64_t taken_bytes = 0;
  /// A tile, its start, and its part in each lane are multiples of this many elements.
  int64_t multiple = 1;
  /// A smaller `tile` is raised to this many elements.
  int64_t least = 1;
  /// Elements for `tile=auto`, if they fit; 0 leaves it to the chip.
  int64_t preferred = 0;
  /// Bytes between buffers. By default, neighbours start in opposite halves of the bank groups.
  std::optional<int64_t> pad{};
  /// Gives each name banks of its own, where they fit.
  bool separate_banks = false;
  /// Keeps a tile in the first lane, as consecutive bytes.
  bool one_lane = false;
  /// Whether tiles are only copied, so that they need not be whole vectors.
  bool only_moves = false;
};

class Tiles;

/// One tile, in one stage.
struct Tile {
  Tiles& tiles;
  /// The elements of the tensor that it holds.
  Value first;
  Value count;
  int slot;

  /// The plan's buffer of this name.
  Array operator[](const std::string& name) const;
  /// The same, for a local layer.
  [[nodiscard]] Slice slice(const std::string& name) const;
  /// Both move the tile's elements of the tensor. Where DMA moves whole blocks, the last tile runs
  /// into the tensor's padding.
  void load(const std::string& to, const Array& tensor, const std::vector<Option>& options = {},
            Where where = {}) const;
  void store(const Array& tensor, const std::string& from, Where where = {}) const;
  /// An element-wise row over the tile, on the unit that `tiling` names.
  void map(Opcode opcode, const std::string& to, const std::vector<std::string>& from,
           const std::optional<Value>& scalar = {}, Where where = {}) const;
  /// As map(), where the second source is a table of TilePlan::multiple elements that repeats.
  /// The table is in every lane that the tile uses.
  void map_cyclic(Opcode opcode, const std::string& to, const std::string& from, const Array& table,
                  Where where = {}) const;
};

class Tiles {
 public:
  using Stage = std::function<void(const Tile&)>;

  /// Sizes and declares the buffers. Throws InputError if the `tile` parameter cannot fit.
  Tiles(Kernel& kernel, const Value& elements, TilePlan plan, Where where = {});

  /// Elements in a full tile.
  [[nodiscard]] int64_t capacity() const { return capacity_; }
  /// Those of them in each lane.
  [[nodiscard]] int64_t width() const { return width_; }
  /// The lanes that a full tile uses.
  [[nodiscard]] int64_t lanes() const { return (capacity_ + width_ - 1) / width_; }
  [[nodiscard]] Array buffer(const std::string& name, int slot = 0) const;

  /// Takes this core's tiles through the three stages.
  void for_each(const Stage& load, const Stage& compute, const Stage& store, Where where = {});

 private:
  friend struct Tile;
  struct Placed {
    std::string name;
    Layout layout;
  };

  [[nodiscard]] bool has_lanes() const;
  [[nodiscard]] int64_t granule() const;
  [[nodiscard]] int64_t share_multiple() const;
  [[nodiscard]] int64_t width_for(int64_t capacity) const;
  /// The buffers in address order; `packed` gives up avoiding bank conflicts.
  [[nodiscard]] std::vector<Placed> arrange(bool packed) const;
  /// The largest tile that fits.
  [[nodiscard]] int64_t largest(bool packed) const;
  [[nodiscard]] int64_t choose_capacity() const;
  void transfer(const Array& local, const Array& global, const Value& count, bool is_load,
                const std::vector<Option>& options, Where where);

  Kernel& kernel_;
  Value elements_;
  TilePlan plan_;
  int64_t capacity_ = 0;
  /// Elements in each lane.
  int64_t width_ = 0;
  /// By name and slot.
  std::map<std::string, std::vector<Array>> buffers_{};
};

}  // namespace npusim
