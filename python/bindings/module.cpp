#include "api/request.h"
#include "cli/cli.h"
#include "isa/errors.h"
#include "isa/text.h"
#include "python/bindings/bindings.h"

namespace npusim::python {
namespace {

int run_command_line(const std::vector<std::string>& arguments, const nb::callable& open_python) {
  const nb::gil_scoped_release released;
  return cli::run_command_line(arguments, [&](const sources::KernelSource& source) {
    const nb::gil_scoped_acquire held;
    try {
      return wrap_kernel(open_python(source.files.front(), source.entry));
    } catch (const nb::python_error& error) {
      rethrow(error);
    }
  });
}

}  // namespace

void rethrow(const nb::python_error& error) {
  if (error.matches(nb::module_::import_("npusim._core").attr("InputError"))) {
    throw InputError(nb::str(error.value()).c_str());
  }
  throw error;
}

}  // namespace npusim::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_core, module) {
  using namespace npusim;
  // The chosen chip and cached programs live until the interpreter exits.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  module.attr("VERSION") = NPUSIM_VERSION;
  module.attr("DEFAULT_CHIP") = api::kDefaultChip;
  module.def("unknown_name", &unknown_name);
  module.def("split_list", &split_list);
  module.def("run_command_line", &python::run_command_line);
  python::bind_kernel(module);
  python::bind_builder(module);
  python::bind_facade(module);
  python::bind_graph(module);
}
