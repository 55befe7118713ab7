// An operator project as a kernel. Each lowering runs its host code, which decides how the kernel
// is compiled and launched.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>

#include "isa/lists.h"
#include "sources/host/platform.h"
#include "sources/once.h"
#include "sources/project/arguments.h"
#include "sources/project/layout.h"
#include "sources/project/template_key.h"

namespace npusim::sources {
namespace project {
namespace {

Chip usual_chip() { return load_chip(std::string(frontends::find_dialect(".asc")->chip)); }
/// The name that AddConfig takes.
std::string soc_of(const Chip& chip) { return lower_case(host::chip_fact(chip, "tik.short_name")); }

void override_ports(std::vector<Port>& ports, const std::vector<Port>& changed) {
  for (const Port& port : changed) {
    if (const auto same = std::ranges::find(ports, port.name, &Port::name); same != ports.end()) {
      *same = port;
    } else {
      ports.push_back(port);
    }
  }
}

class ProjectKernel final : public LoadedKernel {
 public:
  explicit ProjectKernel(const KernelSource& source)
      : source_(source),
        layout_(source.files[0]),
        program_(build_host_code()),
        described_(program_.describe(host::platform_variable(usual_chip()))),
        definition_(choose_operator()),
        default_chip_(choose_chip()) {}

  [[nodiscard]] std::string name() const override { return definition_.type; }
  [[nodiscard]] std::string default_chip() const override { return default_chip_; }

  [[nodiscard]] TensorHint hint(std::string_view tensor) const override {
    for (const auto* side : {&definition_.ports.inputs, &definition_.ports.outputs}) {
      const auto port = std::ranges::find(*side, tensor.substr(0, tensor.find('.')), &Port::name);
      if (port != side->end() && !port->types.empty() && find_type(port->types[0]) != nullptr &&
          std::ranges::count(port->types, port->types[0]) == std::ssize(port->types)) {
        return {find_type(port->types[0])->stored};
      }
    }
    return {};
  }
  /// A graph's layer names an optional input itself.
  [[nodiscard]] std::vector<std::string> tensor_names() const override {
    std::vector<Port> ports = definition_.ports.inputs;
    std::erase_if(ports, [](const Port& port) { return port.is_optional; });
    override_ports(ports, definition_.ports.outputs);
    return names_in(ports, &Port::name);
  }

  [[nodiscard]] Lowered lower(const Target& target) const override {
    const std::string soc = soc_of(target.chip);
    const Variant& variant =
        variants_.get(soc, [this, soc, chip = target.chip.name] { return variant_for(soc, chip); });
    layout_.note_files();
    program_.note_files();

    Lowered posing{.notes = notes_};
    OperatorCall posed = pose_call(definition_, variant.ports, program_, target, posing);
    HostTiling host = program_.tile(posed.host, posed.printed);
    Tiling tiling = launch_of(host, target, posing);
    if (const RegisteredTiling* saved = registered(tiling.key)) {
      host.members.assign(saved->members.begin(), saved->members.end());
    }
    const Instance instance = decode_key(variant, tiling.key, posed);
    tiling.template_arguments = instance.arguments;

    Target launch = target;
    launch.tensors.clear();
    set_parameter(launch.parameters, "blocks", std::to_string(tiling.blocks));
    set_parameter(launch.parameters, "tiling_key", std::to_string(tiling.key));
    if (find_parameter(target.parameters, "auto_sync") == nullptr) {
      const auto& [auto_sync, file, defines] = variant.settings;
      set_parameter(launch.parameters, "auto_sync", auto_sync.value_or(true) ? "1" : "0");
      posing.notes.push_back(
          auto_sync ? fmt::format("auto-sync is {}, as {} says", *auto_sync ? "on" : "off", file)
                    : "auto-sync is on, as no build file says otherwise");
    }
    Lowered lowered =
        kernel_for(variant, posed, tiling)
            .lower_with(launch, {default_chip(), instance.cores,
                                 [&](const c::Function& function, c::Call& call, Lowered& result) {
                                   pass_arguments(posed, host, target, function, call, result,
                                                  tiling);
                                 }});

    lowered.parameters.insert(lowered.parameters.begin(), posing.parameters.begin(),
                              posing.parameters.end());
    lowered.notes.insert(lowered.notes.begin(), posing.notes.begin(), posing.notes.end());
    if (!boost::trim_copy(posed.printed).empty()) {
      lowered.notes.push_back("the host code printed:" + last_lines(posed.printed));
    }
    lowered.shapes = posing.shapes;
    lowered.reads_default_shape = posing.reads_default_shape;
    lowered.tiling = std::make_shared<const Tiling>(std::move(tiling));
    return lowered;
  }

 private:
  /// What the project is on one kind of chip.
  struct Variant {
    Ports ports{};
    Entry entry{};
    Includes includes{};
    BuildSettings settings{};
    /// Of a kernel template.
    std::optional<Description> declared{};
  };

  [[nodiscard]] std::vector<std::string> include_folders() const {
    std::vector<std::string> folders = source_.include_folders;
    folders.insert(folders.end(), layout_.include_folders.begin(), layout_.include_folders.end());
    return folders;
  }
  [[nodiscard]] std::vector<std::string> host_options() const {
    auto options = mapped(include_folders(), [](auto& folder) { return "-I" + folder; });
    for (const std::string& define : source_.defines) {
      options.push_back("-D" + define);
    }
    return options;
  }

  [[nodiscard]] HostProgram build_host_code() {
    try {
      return HostProgram({.files = layout_.host_files, .options = host_options()});
    } catch (const InputError& error) {
      std::vector<std::string> files = layout_.host_files;
      std::erase_if(files, [&](const std::string& file) {
        return layout_.is_left_out_of_build(file) && boost::contains(error.what(), file + ':');
      });
      if (files.size() == layout_.host_files.size()) {
        throw;
      }
      notes_.emplace_back(
          "a _proto.cpp file does not compile, and is left out, as the project's build leaves it "
          "out");
      return HostProgram({.files = files, .options = host_options()});
    }
  }

  [[nodiscard]] const Definition& choose_operator() const {
    const std::vector<Definition>& all = described_.operators;
    const std::vector<std::string> types = names_in(all, &Definition::type);
    if (all.empty() || (all.size() > 1 && source_.entry.empty())) {
      throw InputError(fmt::format(
          "{}: {}", source_.files[0],
          all.empty() ? "no host file defines an operator with OP_ADD"
                      : fmt::format("there are several operators; choose one with --entry: {}",
                                    fmt::join(types, ", "))));
    }
    const auto chosen = std::ranges::find_if(all, [&](const Definition& one) {
      return source_.entry.empty() || is_same_name(one.type, source_.entry);
    });
    if (chosen == all.end()) {
      throw InputError(unknown_name("operator", source_.entry, types));
    }
    if (chosen->ports.inputs.empty() && chosen->ports.outputs.empty()) {
      throw InputError(
          fmt::format("{}: {} has no Input or Output", source_.files[0], chosen->type));
    }
    return *chosen;
  }

  [[nodiscard]] const Ports* config(std::string_view soc) const {
    const auto found = std::ranges::find_if(
        definition_.socs, [&](auto& one) { return is_same_word(one.first, soc); });
    return found == definition_.socs.end() ? nullptr : &found->second;
  }

  /// The dialect's usual chip, unless the definition lists only others that run Ascend C.
  [[nodiscard]] std::string choose_chip() const {
    const Chip usual = usual_chip();
    if (config(soc_of(usual)) == nullptr) {
      for (const std::string& name : builtin_chip_names()) {
        const Chip chip = load_chip(name);
        if (c::runs_ascend_c(chip.kinds[0]) && config(soc_of(chip)) != nullptr) {
          return name;
        }
      }
    }
    return usual.name;
  }

  [[nodiscard]] Variant variant_for(const std::string& soc, const std::string& chip) const {
    const Ports* own = config(soc);
    if (own == nullptr) {
      throw InputError(fmt::format(
          "{} is not built for {}: its definition has {}", definition_.type, chip,
          definition_.socs.empty()
              ? "no AddConfig"
              : fmt::format(
                    "AddConfig for {}",
                    fmt::join(names_in(definition_.socs, [](auto& one) { return one.first; }),
                              ", "))));
    }
    if (!definition_.tiles) {
      throw InputError(fmt::format(
          "{}: no host file for {} gives {} a tiling function, by SetTiling or IMPL_OP_OPTILING",
          source_.files[0], chip, definition_.type));
    }
    Variant variant{definition_.ports};
    override_ports(variant.ports.inputs, own->inputs);
    override_ports(variant.ports.outputs, own->outputs);
    variant.entry = layout_.entry(own->function.empty() ? definition_.type : own->function,
                                  own->file.empty() ? definition_.type : own->file);
    variant.includes = layout_.includes_of(variant.entry.file);
    std::vector<std::string> others = names_in(described_.operators, &Definition::type);
    std::erase(others, definition_.type);
    variant.settings = layout_.settings(definition_.type, soc, others);
    if (variant.entry.is_template && !variant.includes.template_header.empty()) {
      variant.declared = read_template(variant.includes.template_header);
    }
    return variant;
  }

  [[nodiscard]] Description read_template(const std::string& header) const {
    const auto read = [&](const char* how_much) {
      std::vector<std::string> options = host_options();
      options.insert(options.end(), {how_much, "-include", "host/template_key.h"});
      return HostProgram({.files = {header}, .options = options}).describe("NPUSIM_PLATFORM=");
    };
    try {
      return read("-D__NPUSIM_READS_TEMPLATE=2");
    } catch (const InputError&) {
      // The vendor's build reads the selections as text, so they need not compile.
      return read("-D__NPUSIM_READS_TEMPLATE=1");
    }
  }

  static Instance decode_key(const Variant& variant, uint64_t key, const OperatorCall& posed) {
    return variant.declared ? project::decode_key(*variant.declared, key, posed) : Instance{};
  }

  /// The host's choices, unless the caller overrides them.
  Tiling launch_of(const HostTiling& host, const Target& target, Lowered& lowered) const {
    Lowered listed_later;
    const uint64_t blocks =
        c::take_number(target, listed_later, "blocks", 1, c::kMostBlocks).value_or(host.blocks);
    if (blocks == 0 || blocks > c::kMostBlocks) {
      throw InputError(
          fmt::format("the tiling function of {} asks for {} blocks; SetBlockDim takes 1 to {}",
                      definition_.type, blocks, c::kMostBlocks));
    }
    const uint64_t library = target.chip.library_workspace_bytes;
    const uint64_t users = c::take_number(target, listed_later, "workspace", 0, kMostTensorBytes)
                               .value_or(std::max(host.workspace_bytes, library) - library);
    if (users > kMostTensorBytes) {
      throw InputError(fmt::format("the tiling function of {} asks for a workspace of {} bytes",
                                   definition_.type, host.workspace_bytes));
    }
    set_parameter(lowered.parameters, "workspace", std::to_string(users));
    return {
        .key = c::take_number(target, listed_later, "tiling_key", 0, UINT64_MAX).value_or(host.key),
        .blocks = static_cast<int64_t>(blocks),
        .workspace_bytes = static_cast<int64_t>(users)};
  }

  /// The struct that is registered for this key, or else for the operator; or null.
  [[nodiscard]] const RegisteredTiling* registered(uint64_t key) const {
    for (const std::string& owner :
         {fmt::format("{}_{}", definition_.type, key), definition_.type}) {
      const auto found = std::ranges::find(described_.tilings, owner, &RegisteredTiling::owner);
      if (found != described_.tilings.end()) {
        return &*found;
      }
    }
    return nullptr;
  }

  /// What the vendor's build puts before the kernel: the structs of all keys, and the one that
  /// GET_TILING_DATA takes. A kernel that registers its own struct of that name gets none.
  [[nodiscard]] std::string tiling_structs(uint64_t key, const std::string& code) const {
    const RegisteredTiling* chosen = registered(key);
    if (chosen != nullptr && boost::contains(code, "struct " + chosen->name) &&
        boost::contains(code, "REGISTER_TILING_DEFAULT(" + chosen->name + ")")) {
      return "";
    }
    std::string text;
    for (const RegisteredTiling& tiling : described_.tilings) {
      const std::string_view owner = tiling.owner;
      if (owner.starts_with(definition_.type) &&
          boost::all(owner.substr(definition_.type.size()),
                     boost::is_digit() || boost::is_any_of("_"))) {
        for (const std::string& one : tiling.structs) {
          text += boost::contains(text, one) ? "" : one;
        }
      }
    }
    if (chosen != nullptr) {
      text += fmt::format(
          "#undef __NPUSIM_TILING\n#define __NPUSIM_TILING __npusim_hosts_tiling\n"
          "#define __npusim_tiling __NPUSIM_TILING\nusing __NPUSIM_TILING = {};\n",
          chosen->name);
    }
    return text;
  }

  const c::AscendSource& kernel_for(const Variant& variant, const OperatorCall& posed,
                                    const Tiling& tiling) const {
    KernelSource source{.files = {variant.entry.file},
                        .entry = variant.entry.function,
                        .include_folders = include_folders(),
                        .defines = variant.settings.defines,
                        .compiler_options = mapped(variant.includes.moved,
                                                   [](auto& one) { return "--header=" + one; })};
    source.compiler_options.push_back("--start=" +
                                      tiling_structs(tiling.key, variant.includes.code));
    if (variant.declared) {
      source.entry += fmt::format("<{}>", fmt::join(tiling.template_arguments, ", "));
    }
    for (const Operands& operands : posed.operands) {
      const std::string& name = operands.port.name;
      const bool is_input_too =
          operands.is_output && std::ranges::count(variant.ports.inputs, name, &Port::name) != 0;
      std::ranges::move(
          c::tensor_macros(is_input_too ? name + "_ref" : name, *operands.type, operands.format),
          back_inserter(source.defines));
    }
    source.defines.insert(source.defines.end(), source_.defines.begin(), source_.defines.end());
    return *kernels_.get(fmt::format("{} {} {} {}", source.files, source.entry, source.defines,
                                     source.compiler_options),
                         [source] { return c::open_ascend_kernel(source); });
  }

  KernelSource source_;
  Layout layout_;
  std::vector<std::string> notes_;
  HostProgram program_;
  Description described_;
  const Definition& definition_;
  std::string default_chip_;
  Once<Variant> variants_;
  Once<std::shared_ptr<const c::AscendSource>> kernels_;
};

}  // namespace
}  // namespace project

std::shared_ptr<const LoadedKernel> open_project(const KernelSource& source) {
  if (source.files.size() > 1) {
    throw InputError(
        fmt::format("unexpected '{}' after '{}': a project's folder names all its files",
                    source.files[1], source.files[0]));
  }
  return std::make_shared<project::ProjectKernel>(source);
}

}  // namespace npusim::sources
