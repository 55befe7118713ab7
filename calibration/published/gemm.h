#pragma once

// A tiled product on the 910B's cube cores, with the choices in which the published ones differ.

#include <cstdint>
#include <string>
#include <vector>

namespace npusim::calibration {

/// C = A x B. It is rebuilt for its timing alone, so tiles lie anywhere in their on-chip buffers.
struct Gemm {
  enum class Layout : uint8_t { n_by_k, k_by_n, nz };
  struct Tile {
    int64_t row = 0;
    int64_t column = 0;
    /// Which of several matrices B it takes.
    int64_t matrix = 0;
    /// Whether its rows of A are still in L1.
    bool keeps_a = false;
  };

  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  /// For each core, in order.
  std::vector<std::vector<Tile>> tiles{};
  std::string type = "f16";
  std::string result_type = "f16";
  Layout b_layout = Layout::n_by_k;
  int64_t b_matrices = 1;
  int64_t tile_m = 128;
  int64_t tile_n = 256;
  /// The k of one Mmad, and of one copy of each operand into L1.
  int64_t step = 64;
  int64_t a_chunk = 256;
  int64_t b_chunk = 256;
  /// In L1, for each operand; and the chunks that are requested before their turn.
  int buffers = 2;
  int ahead = 1;
  bool requests_b_first = false;
  /// Whether requests run ahead into the next tile, and core c starts each tile at chunk c.
  bool preloads = false;
  /// Otherwise a loop of Load2D fills L0A.
  bool uses_load3d = true;
  bool uses_unit_flag = true;
  /// For a mixed launch: the vector cores' code. Each tile then goes to the cube core's own slot of
  /// `c`, after flag 3 and before flag 5.
  std::string vector_code{};

  [[nodiscard]] std::string assembly() const;
};

}  // namespace npusim::calibration
