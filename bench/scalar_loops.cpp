// Scalar loops of about eight integer instructions, against the same loops in native code and
// in QEMU. Arguments: the command that runs scalar_loops_qemu.c, if there is one. Or `once`,
// a loop and its trips, which prints the seconds of a process that has yet to load the compiler.

#include "bench/scalar_loops.h"

#include "bench/harness.h"
#include "isa/assembly/assembly.h"

namespace npusim::bench {
namespace {

struct Loop {
  std::string_view name;
  /// Updates %x and %sum in trip %i.
  std::string_view body;
};

/// In the order of kNativeLoops.
constexpr std::array kLoops{
    Loop{"linear congruential step and checksum",
         R"(mul %x, %x, 6364136223846793005
            add %x, %x, 1442695040888963407
            shr.u64 %t, %x, 33
            xor %t, %t, %i
            add %sum, %sum, %t
            and %sum, %sum, 0xffffffffff)"},
    Loop{"xorshift32 step and checksum",
         R"(shl.u32 %t, %x, 13
            xor.u32 %x, %x, %t
            shr.u32 %t, %x, 17
            xor.u32 %x, %x, %t
            shl.u32 %t, %x, 5
            xor.u32 %x, %x, %t
            add.u32 %sum, %sum, %x)"},
    Loop{"32-bit generator and polynomial hash",
         R"(mul.u32 %x, %x, 1664525
            add.u32 %x, %x, 1013904223
            shr.u32 %t, %x, 16
            and.u32 %t, %t, 255
            mul.u32 %sum, %sum, 16777619
            xor.u32 %sum, %sum, %t)"},
    Loop{"remainder and a branch on it",
         R"(rem.u32 %t, %i, %x
            bne.u32 %t, 0, other
            add.u32 %x, %x, 1
            other:
            mul.u32 %t, %t, 7
            xor.u32 %sum, %sum, %t
            add.u32 %sum, %sum, 3)"},
};

api::Request request_for(const Loop& loop, int64_t trips) {
  api::Request request;
  request.kernel =
      api::program_kernel(std::make_shared<Program>(assemble(fmt::format(R"(.chip ascend910b
      .cores 1
      .output y u64 1
      mov %x, 12345
      mov %sum, 0
      mov %i, 0
    loop:
      {}
      add %i, %i, 1
      blt %i, {}, loop
      st.u64 @y, 0, %sum)",
                                                                         loop.body, trips),
                                                             "loop.s")));
  return request;
}

void compare(size_t index, int64_t trips, const std::string& self, const std::string& qemu) {
  const Loop& loop = kLoops[index];
  const auto time_of = [&](const std::string& command) -> Job {
    return [=] { return printed_seconds(command, fmt::format("{} {}", index, trips)); };
  };
  api::Result result;
  uint64_t expected = 0;
  const auto seconds = best_seconds({simulated(request_for(loop, trips), &result),
                                     timed([&] { expected = kNativeLoops[index](trips); }),
                                     time_of(qemu), time_of(self + " once")},
                                    2);
  if (result.outputs.front().second.bits_at(0) != expected) {
    throw std::runtime_error("a simulated loop's checksum is wrong");
  }
  const double millions = static_cast<double>(result.simulation.instructions.scalar) / 1e6;
  fmt::print("| {} | {:.0f} | {:.0f} | {:.2f}x | {:.2f}x | {:.2f}x |\n", loop.name, millions,
             millions / seconds[0], seconds[1] / seconds[3], seconds[1] / seconds[0],
             seconds[1] / seconds[2]);
}

}  // namespace
}  // namespace npusim::bench

int main(int argc, char** argv) {
  using namespace npusim::bench;
  if (argc == 4 && argv[1] == std::string_view("once")) {
    fmt::print("{}\n",
               simulated(request_for(kLoops.at(std::stoul(argv[2])), std::stoll(argv[3])))());
    return 0;
  }
  const std::string qemu = fmt::format("{}", fmt::join(argv + 1, argv + argc, " "));
  table("Scalar loops", {"loop", "million instructions", "million a second",
                         "of native, as a first run", "as a later run", "QEMU, of native"});
  for (const int64_t trips : {20'000'000, 400'000'000}) {
    for (size_t index = 0; index < kLoops.size(); ++index) {
      compare(index, trips, argv[0], qemu);
    }
  }
}
