#include <doctest/doctest.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "isa/errors.h"
#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

TEST_CASE("an allowance covers one kind in one tensor, and the hint names it") {
  const std::string text = R"(.output y u8 64
    .output z u8 64
    .buffer a ub 0 32
    copy.u8 @y, @a, length=1)";
  const auto errors = [&](const std::vector<std::string>& allowed) {
    Launch launch{.strict = true};
    std::ranges::transform(allowed, std::back_inserter(launch.allow), parse_allowance);
    std::string hinted;
    for (const Finding& finding : run_assembly(text, {}, "", launch).findings) {
      if (finding.severity == Severity::error) {
        hinted += finding.hint.substr(finding.hint.find(" --allow ") + 8);
      }
    }
    return hinted;
  };
  CHECK(errors({}) == " uninitialized:y unwritten-output:y unwritten-output:z");
  CHECK(errors({"unwritten-output:y"}) == " uninitialized:y unwritten-output:z");
  CHECK(errors({"uninitialized:z", "unwritten-output"}) == " uninitialized:y");
  CHECK(errors({"uninitialized:y", "unwritten-output:y", "unwritten-output:z"}) == "");
  CHECK_THROWS_AS(errors({"uninitialized:yy"}), InputError);
  CHECK_THROWS_AS(errors({"uninitialized:"}), InputError);
}

TEST_CASE("a tensor ends where its data does, whatever the kernel declares") {
  const auto run = [](const std::string& line) {
    return run_assembly(".inout y u8 1000000\n.buffer a ub 0 256 zeroed\n" + line,
                        {{"y", Bytes(64)}});
  };
  CHECK(run("ld.u8 %v, @y, 63").summary() == "");
  CHECK(run("copy.u8 @a, @y, length=3").summary() == "");
  for (const char* line : {"ld.u8 %v, @y, 64", "st.u8 @y, 64, 1", "copy.u8 @a, @y, length=4",
                           "copy.u8 @y, @a, length=4"}) {
    CHECK(run(line).summary() == "3: error out-of-bounds\n");
  }
}

}  // namespace
}  // namespace npusim::test
