// Kernels in Ascend C. Their macros follow the chip, the kind of core, the tensors' types and the
// tiling key, so each lowering may need a compilation of its own.

#include "sources/c/ascend_kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <set>

#include "files/input_file.h"
#include "isa/edit/addresses.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/teams.h"
#include "sources/arguments.h"
#include "sources/c/binder.h"
#include "sources/c/teams.h"
#include "sources/once.h"

namespace npusim::sources {
namespace {

using c::kMostBlocks;
using c::take_number;

std::vector<std::string> tensor_macros(const Target& target) {
  const TensorHint usual = c::usual_form(target);
  std::vector<std::string> macros;
  for (const TensorInfo& tensor : target.tensors) {
    const DType type = tensor.or_else(usual).type.value_or(DType::f32);
    std::ranges::move(c::tensor_macros(tensor.name, c::ascend_types()[static_cast<size_t>(type)]),
                      back_inserter(macros));
  }
  return macros;
}

bool reads_special(const Program& program, std::string_view name) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& instruction) {
    return info(instruction.opcode).has(Trait::reads_state) &&
           program.strings[instruction.operands[1].value] == name;
  });
}

/// A guess from the kernel's own file, which decides only the order of the compilations.
frontends::Cores guess_cores(const KernelSource& source) {
  const Tensor file = read_bytes(source.files[0]);
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words,
                               [&](auto word) { return boost::contains(as_text(file), word); });
  };
  if (mentions({"AIC_ONLY", "__cube__"})) {
    return {.cube = 1,
            .vector = mentions({"KERNEL_TYPE_MIX", "__mix__", "AIV_ONLY", "__vector__"})};
  }
  return {.cube = mentions({"MIX_AIC", "__mix__", "_IS_AIC", "_CUBE__", "REGIST_MATMUL_OBJ"}),
          .vector = 1};
}

/// Names the cause if no branch handles the key. `tested` has the keys as the source spells them.
void check_tiling_key(std::optional<uint64_t> given, const std::vector<std::string>& tested,
                      Program& program, std::vector<std::string>& notes) {
  const uint64_t key = given.value_or(0);
  bool has_names = false;
  bool is_tested = tested.empty();
  for (const std::string& text : tested) {
    char* end = nullptr;
    const uint64_t number = std::strtoull(text.c_str(), &end, 0);
    const bool is_number =
        std::string_view(end).find_first_not_of("uUlL ") == std::string_view::npos;
    has_names = has_names || !is_number;
    is_tested = is_tested || (is_number && number == key);
  }
  const std::string cause = fmt::format("the tiling key is {}, and the kernel tests for {}", key,
                                        fmt::join(tested, ", "));
  if (!tested.empty() && (!given || !is_tested)) {
    notes.push_back(cause + "; -p tiling_key= sets it");
  }
  // A name may stand for this key, and its branch have nothing to do.
  if (is_tested || has_names) {
    return;
  }
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    if (!is_bound(program.buffers[id].role)) {
      continue;
    }
    if (const edit::Usage usage = edit::usage_of(program, Operand::address(id));
        usage.written || usage.escapes) {
      return;
    }
  }
  if (std::ranges::any_of(program.buffers, is_returned, &Buffer::role)) {
    const std::string message =
        "the kernel stores nothing: " + cause +
        "\nhint: add a branch for this key, or have the tiling function set another";
    program.instructions = {{.opcode = Opcode::trap,
                             .operands = {Operand::string(program.intern("unwritten-output")),
                                          Operand::string(program.intern(message))},
                             .location = program.instructions.empty()
                                             ? Location{}
                                             : program.instructions.back().location}};
  }
}

class AscendKernel final : public c::AscendSource {
 public:
  explicit AscendKernel(KernelSource source) : source_(std::move(source)) {}

  [[nodiscard]] std::string name() const override {
    return source_.entry.empty() ? std::filesystem::path(source_.files[0]).stem().string()
                                 : source_.entry;
  }
  [[nodiscard]] std::string default_chip() const override {
    return std::string(frontends::find_dialect(source_.files[0])->chip);
  }

  [[nodiscard]] TensorHint hint(std::string_view tensor) const override {
    try {
      return plain().hint(tensor);
    } catch (const InputError&) {
      // It may need the tensors' types to compile at all.
      return {};
    }
  }
  [[nodiscard]] bool takes_as_bytes(std::string_view tensor) const override {
    return names_tiling(tensor);
  }
  [[nodiscard]] std::vector<std::string> tensor_names() const override {
    return plain().tensor_names();
  }

  [[nodiscard]] Lowered lower_with(const Target& target,
                                   const c::HostChoices& choices) const override {
    Lowered lowered;
    const auto blocks = take_number(target, lowered, "blocks", 1, kMostBlocks);
    const bool auto_sync = take_number(target, lowered, "auto_sync", 0, 1).value_or(1) == 1;
    const auto key = take_number(target, lowered, "tiling_key", 0, UINT64_MAX);
    set_parameter(lowered.parameters, "auto_sync", auto_sync ? "1" : "0");

    const std::vector<c::Share> shares =
        compile_shares(target, choices.cores, key.value_or(0), auto_sync);
    const c::Compilation& compilation = *(shares[0].cores != 0 ? shares[0] : shares[1]).compilation;
    lowered.notes = compilation.kernel.warnings;
    c::note_composed_calls(shares, lowered.notes);
    Program program = c::join_shares(shares, target, [&](const c::Compilation& part) {
      return bind(part, target, choices, lowered);
    });
    check_tiling_key(key, compilation.kernel.launch.tiling_keys, program, lowered.notes);
    program.dialect = compilation.dialect.name;
    program.chip = choices.chip.empty() ? default_chip() : choices.chip;
    program.grid.blocks = blocks.value_or(1);
    if (!blocks && reads_special(program, "block_id")) {
      // A kernel that never asks how many blocks there are has its own idea of that.
      if (reads_special(program, "block_count") || target.cores != 0) {
        program.grid.blocks = target.cores != 0 ? target.cores : Team(program, target.chip).most;
      }
      lowered.notes.push_back(fmt::format("the launch has {} block{}; -p blocks= sets the number",
                                          program.grid.blocks,
                                          program.grid.blocks == 1 ? "" : "s"));
    }
    set_parameter(lowered.parameters, "blocks", std::to_string(program.grid.blocks));
    lowered.program = std::make_shared<const Program>(std::move(program));
    return lowered;
  }

 private:
  [[nodiscard]] std::vector<c::Share> compile_shares(const Target& target,
                                                     std::optional<frontends::Cores> stated,
                                                     uint64_t key, bool auto_sync) const {
    const std::vector<CoreKind>& kinds = target.chip.kinds;
    const auto compile = [&](const CoreKind& kind) -> const c::Compilation& {
      // A cube core's compiler adds nothing.
      return compiled(target, kind, key, auto_sync && &kind == kinds.data());
    };
    std::future<void> ahead;
    if (kinds.size() > 1) {
      const frontends::Cores likely = stated ? *stated : guess_cores(source_);
      if (likely.cube != 0 && likely.vector != 0) {
        // The two kinds compile side by side. `compilations_` keeps the cube's result, or its
        // error.
        ahead = std::async(std::launch::async, [&] { compile(kinds[1]); });
      } else if (!stated && likely.cube != 0 &&
                 compile(kinds[1]).kernel.launch.cores.is_cube_only()) {
        stated = compile(kinds[1]).kernel.launch.cores;
      }
    }
    return c::choose_cores(target.chip, stated, compile);
  }

  /// Only the parameters: for the default chip, with no tensors.
  [[nodiscard]] const c::Compilation& plain() const {
    const c::Compilation& compilation = *plain_.get("", [this] {
      const Chip chip = load_chip(default_chip());
      return &compiled({.chip = chip}, chip.kinds[0], 0, false, "--describe");
    });
    compilation.note_files();
    return compilation;
  }

  const c::Compilation& compiled(const Target& target, const CoreKind& kind, uint64_t key,
                                 bool auto_sync, std::string_view option = {}) const {
    KernelSource source = source_;
    if (!option.empty()) {
      source.compiler_options.emplace_back(option);
    }
    source.defines = c::chip_macros(target.chip, kind);
    source.defines.push_back(fmt::format("TILING_KEY_VAR={}UL", key));
    if (target.with_variables) {
      source.defines.emplace_back(frontends::kVariablesMacro);
    }
    // The caller's own come last, and so hold.
    for (const auto& more : {tensor_macros(target), source_.defines}) {
      source.defines.insert(source.defines.end(), more.begin(), more.end());
    }
    const std::string variant = fmt::format("{} {} {}", auto_sync, option, source.defines);
    const c::Compilation& compilation =
        compilations_.get(variant, [=] { return c::compile(source, auto_sync); });
    compilation.note_files();
    return compilation;
  }

  static Program bind(const c::Compilation& compilation, const Target& target,
                      const c::HostChoices& choices, Lowered& lowered) {
    c::ParameterBinder binder(compilation, compilation.entry(), target, lowered);
    if (choices.pass) {
      choices.pass(compilation.entry(), binder.call, lowered);
    } else {
      for (const frontends::Parameter& parameter : compilation.entry().parameters) {
        binder.bind(parameter);
      }
      c::pass_system_workspace(binder.call, target.chip.library_workspace_bytes);
    }
    return std::move(binder.call.program);
  }

  KernelSource source_;
  Once<c::Compilation> compilations_;
  Once<const c::Compilation*> plain_;
};

}  // namespace

bool c::runs_ascend_c(const CoreKind& kind) {
  return boost::contains(kind.macros, "__CCE_AICORE__");
}

std::vector<std::string> c::chip_macros(const Chip& chip, const CoreKind& kind) {
  if (!runs_ascend_c(kind)) {
    throw InputError(
        fmt::format("Ascend C runs on the Ascend 910B family and the 310P, not on {} (a chip file "
                    "allows it with __CCE_AICORE__ in its `macros`)",
                    chip.name));
  }
  std::vector<std::string> macros;
  boost::split(macros, kind.macros, boost::is_space(), boost::token_compress_on);
  macros.push_back(fmt::format("__NPUSIM_LIBRARY_WORKSPACE={}", chip.library_workspace_bytes));
  for (const Memory& memory : chip.memories) {
    if (memory.scope == Memory::Scope::core) {
      macros.push_back(
          fmt::format("__NPUSIM_{}_BYTES={}", boost::to_upper_copy(memory.name), memory.bytes));
    }
  }
  return macros;
}

void c::note_composed_calls(const std::vector<Share>& shares, std::vector<std::string>& notes) {
  std::set<std::string> calls;
  for (const c::Share& share : shares) {
    if (share.cores != 0) {
      const std::set<std::string>& composed =
          share.compilation->kernel.functions.at("main").composed;
      calls.insert(composed.begin(), composed.end());
    }
  }
  if (!calls.empty()) {
    notes.push_back(
        fmt::format("npusim composes {} from basic calls in its own way, so the vendor's library "
                    "may take other cycles",
                    fmt::join(calls, ", ")));
  }
}

void c::pass_system_workspace(Call& call, int64_t bytes) {
  if (call.reads(frontends::kSystemWorkspace)) {
    call.pass(frontends::kSystemWorkspace, call.add({.name = "system_workspace",
                                                     .role = Buffer::Role::workspace,
                                                     .shape = Shape{bytes}}));
  }
}

std::span<const c::AscendType> c::ascend_types() {
  static constexpr auto kTypes = std::to_array<AscendType>({
      {2, "DT_INT8", "int8_t", DType::i8},
      {4, "DT_UINT8", "uint8_t", DType::u8},
      {6, "DT_INT16", "int16_t", DType::i16},
      {7, "DT_UINT16", "uint16_t", DType::u16},
      {3, "DT_INT32", "int32_t", DType::i32},
      {8, "DT_UINT32", "uint32_t", DType::u32},
      {9, "DT_INT64", "int64_t", DType::i64},
      {10, "DT_UINT64", "uint64_t", DType::u64},
      {1, "DT_FLOAT16", "half", DType::f16},
      {27, "DT_BF16", "bfloat16_t", DType::bf16},
      {0, "DT_FLOAT", "float", DType::f32},
      {11, "DT_DOUBLE", "double", DType::f64},
      {12, "DT_BOOL", "bool", DType::u8},
      {29, "DT_INT4", "int4b_t", DType::i8, 4},
      {30, "DT_UINT1", "uint8_t", DType::u8, 1},
      {33, "DT_COMPLEX32", "complex32", DType::f16, 32},
      {16, "DT_COMPLEX64", "complex64", DType::f32, 64},
  });
  return kTypes;
}

std::vector<std::string> c::tensor_macros(const std::string& tensor, const AscendType& type,
                                          int format) {
  if (!boost::all(tensor, boost::is_alnum() || boost::is_any_of("_"))) {
    return {};
  }
  const std::string upper = boost::to_upper_copy(tensor);
  return {fmt::format("DTYPE_{}={}", upper, type.spelling),
          fmt::format("ORIG_DTYPE_{}={}", upper, type.name),
          fmt::format("FORMAT_{}={}", upper, format)};
}

std::optional<uint64_t> c::take_number(const Target& target, Lowered& lowered,
                                       const std::string& name, uint64_t least, uint64_t most) {
  const std::string* text = find_parameter(target.parameters, name);
  set_parameter(lowered.parameters, name, text != nullptr ? *text : "");
  if (text == nullptr) {
    return std::nullopt;
  }
  return at_place(fmt::format("parameter '{}'", name), [&] {
    const uint64_t number = boost::iequals(*text, "true")    ? 1
                            : boost::iequals(*text, "false") ? 0
                                                             : parse_value(DType::u64, *text);
    if (number < least || number > most) {
      throw InputError(fmt::format("it must be {} to {}, not {}", least, most, *text));
    }
    return number;
  });
}

std::shared_ptr<const c::AscendSource> c::open_ascend_kernel(const KernelSource& source) {
  return std::make_shared<AscendKernel>(source);
}

}  // namespace npusim::sources
