#pragma once

// The assembler's state, shared by assembler.cpp (instructions and linking) and directives.cpp.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "isa/assembly/scanner.h"
#include "isa/assembly/symbols.h"
#include "isa/text.h"
#include "isa/validate.h"

namespace npusim {

/// Until link(), labels and buffers are symbol ids, and named registers count from kMostRegisters.
class Assembler {
 public:
  explicit Assembler(const std::string& file_name);
  Program run(std::string_view text) &&;

 private:
  struct Mnemonic {
    Instruction prototype{};
    int types_given = 0;
  };
  struct BufferName {
    std::string name{};
    /// As the printer writes it, with the `#N` that tells buffers of one name apart.
    std::string key{};
  };

  /// Up to the next `.launch`, or to the end. Returns whether it met one.
  bool read_section(Lines& lines);
  void read_launches(Lines& lines);
  void read_line();
  void read_instruction();
  const Mnemonic& read_mnemonic();
  Operand read_operand(const Instruction& instruction, char letter);
  Operand read_setting_value(const Instruction& instruction, Field field);
  Operand read_address();
  std::optional<Register> accept_register();
  BufferName read_buffer_name();
  BufferId use_buffer();
  Location location();

  void read_directive();
  void read_buffer(Buffer::Role role);
  void read_buffer_attribute(Buffer& buffer);
  void read_data();
  void read_argument();
  void read_location();

  void link();
  void link(Operand& operand) const;
  [[nodiscard]] Register linked_register(int64_t index) const;
  [[nodiscard]] std::string explain(const InvalidProgram& error) const;
  void note_line(InvalidProgram::Part part) { lines_[static_cast<size_t>(part)].push_back(line_); }

  const std::string& file_name_;
  Program program_{};
  Scanner scanner_{};
  uint32_t line_ = 0;
  /// By part, the line of each buffer, argument and instruction.
  std::array<std::vector<uint32_t>, 4> lines_{};

  Symbols labels_{"label"};
  Symbols buffers_{"buffer"};
  Symbols registers_{"register"};
  /// One past the highest register that is written with its number.
  Register numbered_registers_ = 0;
  std::unordered_map<std::string_view, Mnemonic> mnemonics_{};
  std::optional<Location> redirected_{};
  std::optional<StringId> own_file_{};
};

}  // namespace npusim
