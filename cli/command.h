#pragma once

// What every subcommand is written against. cli/cli.cpp lists them.

#include <boost/program_options/options_description.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/cli.h"

namespace npusim::cli {

constexpr int kExitOk = 0;
constexpr int kExitKernelAtFault = 1;
constexpr int kExitCallAtFault = 2;
constexpr int kExitSimulatorAtFault = 3;
constexpr int kExitInterrupted = 130;

/// A parsed command line. Options go by their long name, or else as "-I".
struct Call {
  /// What is no option, such as a kernel's name.
  std::vector<std::string> operands{};
  /// In the order given.
  std::vector<std::pair<std::string, std::string>> options{};
  KernelLoader open_python{};

  [[nodiscard]] bool has(std::string_view option) const;
  /// The value, or else "".
  [[nodiscard]] std::string get(std::string_view option) const;
};

/// The options that a subcommand accepts. Values stay text until the subcommand reads them.
class Options {
 public:
  /// `name` is "long", "long,s" or ",s".
  Options& flag(const char* name, const char* help);
  Options& value(const char* name, const char* placeholder, const char* help);
  Options& repeated(const char* name, const char* placeholder, const char* help);

  /// Throws InputError, for a wrong option with the nearest valid one.
  [[nodiscard]] Call parse(const std::vector<std::string>& arguments) const;
  [[nodiscard]] const boost::program_options::options_description& description() const {
    return description_;
  }

 private:
  boost::program_options::options_description description_{"Options", 100};
};

struct Command {
  std::string_view name;
  /// Such as "KERNEL" or "[NAME]"; empty if it takes none.
  std::string_view operands;
  std::string_view summary;
  void (*declare)(Options& options);
  /// Returns the exit status. An InputError becomes a message and status 2.
  int (*execute)(const Call& call);
};

/// Writes to standard output. Throws InputError if that is closed or full.
void print_text(std::string_view text);
/// Throws Interrupted once the user has pressed Ctrl-C.
void check_interrupt();

extern const Command kRunCommand;
extern const Command kLowerCommand;
extern const Command kCompareCommand;
extern const Command kSweepCommand;
extern const Command kChipsCommand;
extern const Command kKernelsCommand;
extern const Command kIsaCommand;
extern const Command kValidateCommand;
extern const Command kFitCommand;

}  // namespace npusim::cli
