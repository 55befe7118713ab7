// Any text, as each file of an operator project, is refused with an InputError or gives a layout.

#include <filesystem>
#include <fstream>

#include "sources/project/layout.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  const std::filesystem::path root = "build-fuzz/project";
  for (const char* name : {"add/op_kernel/add.cpp", "add/op_host/add.cpp", "add/CMakeLists.txt",
                           "common/inc/a.h", "scripts/kernel/binary_config/ascendc_config.json"}) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << std::string_view(data, size);
  }
  // So that text which is a build file or a table also gets that far.
  std::ofstream(root / "add/op_kernel/other.cpp") << "__global__ void add() {}";
  unless_refused([&] {
    const sources::project::Layout layout(root / "add");
    unless_refused([&] { std::ignore = layout.includes_of(layout.entry("Add", "add").file); });
    std::ignore = layout.settings("Add", "ascend910b", {"Sub"});
  });
  return 0;
}
