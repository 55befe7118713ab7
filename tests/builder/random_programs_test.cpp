// Random structured programs, each built and also run directly, statement by statement.

#include <doctest/doctest.h>

#include <random>

#include "isa/assembly/assembly.h"
#include "kernels/kernel.h"
#include "tests/builder/harness.h"

namespace npusim::builder_tests {
namespace {

constexpr int kRow = 64;
constexpr int kRows = 4;

/// While building. Buffer 0 is the tensor.
struct Traced {
  Kernel& kernel;
  std::vector<Array> buffers;
  Value tick;
};

/// While running directly. Each statement that runs changes `tick`, which decides what is random.
struct Direct {
  std::vector<std::vector<uint32_t>> buffers;
  uint32_t tick = 0;
};

enum class Flow : uint8_t { next, broke, continued, exited };

struct Statement {
  std::function<void(Traced&)> trace;
  std::function<Flow(Direct&)> run;
};

/// A row of a buffer: fixed, or chosen at run time.
struct Place {
  size_t buffer;
  int row;

  [[nodiscard]] Array in(Traced& t) const {
    return t.buffers[buffer] + (row < kRows ? Value(row) : t.tick % kRows) * kRow;
  }
  uint32_t* in(Direct& d) const {
    return &d.buffers[buffer][size_t{kRow} * (row < kRows ? row : d.tick % kRows)];
  }
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  /// A scope, with a new buffer or two that it fills from the tensor.
  Statement scope(int depth, size_t buffers, bool in_loop) {
    std::vector<bool> is_sized(buffers == 1 ? 2 : pick(3));
    for (auto&& sized : is_sized) {
      sized = pick(6) != 0;
    }
    std::vector<Statement> body(1 + pick(depth == 0 ? 12 : 6));
    for (Statement& each : body) {
      each = statement(depth, buffers + is_sized.size(), in_loop);
    }
    return {[=](Traced& t) {
              for (const bool sized : is_sized) {
                const Value extra = sized ? 0 : t.tick % 3 * 40;
                t.buffers.push_back(t.kernel.buffer("local", DType::i32, extra + kRows * kRow));
                t.kernel.copy(t.buffers.back(), t.buffers[0], kRows * kRow);
              }
              for (const Statement& each : body) {
                each.trace(t);
              }
              t.buffers.resize(buffers);
            },
            [=](Direct& d) {
              d.buffers.resize(buffers + is_sized.size(), std::vector(d.buffers[0]));
              Flow flow = Flow::next;
              for (size_t index = 0; index < body.size() && flow == Flow::next; ++index) {
                flow = body[index].run(d);
              }
              d.buffers.resize(buffers);
              return flow;
            }};
  }

 private:
  int pick(size_t count) { return static_cast<int>(random_() % count); }
  Place global() { return {0, pick(kRows + 1)}; }
  Place local(size_t buffers) { return {size_t{1} + pick(buffers - 1), pick(kRows + 1)}; }

  Statement statement(int depth, size_t buffers, bool in_loop) {
    const Place a = local(buffers);
    const Place b = local(buffers);
    const Place c = local(buffers);
    const Place any = pick(4) == 0 ? global() : a;
    const int lane = pick(kRow);
    switch (pick(depth < 3 ? 14 : 10)) {
      case 0:
      case 1: return copy(a, global());
      case 2:
      case 3: return copy(global(), a);
      case 4:
      case 5:
      case 6:
        return {
            [=](Traced& t) { t.kernel.vector(Opcode::vadd, a.in(t), {b.in(t), c.in(t)}, kRow); },
            [=](Direct& d) {
              std::transform(b.in(d), b.in(d) + kRow, c.in(d), a.in(d), std::plus());
              return Flow::next;
            }};
      case 7:
        return {
            [=](Traced& t) { t.kernel.assign(t.tick, t.tick + t.kernel.load(any.in(t), lane)); },
            [=](Direct& d) {
              d.tick += any.in(d)[lane];
              return Flow::next;
            }};
      case 8:
        return {[=](Traced& t) { t.kernel.store(any.in(t), lane, t.tick); },
                [=](Direct& d) {
                  any.in(d)[lane] = d.tick;
                  return Flow::next;
                }};
      case 9: return jump(in_loop ? static_cast<Flow>(1 + pick(5) / 2) : Flow::exited);
      case 10:
        return branch(scope(depth + 1, buffers, in_loop), scope(depth + 1, buffers, in_loop));
      case 11: {
        const Statement body = scope(depth + 1, buffers, in_loop);
        return {[=](Traced& t) { t.kernel.scope([&] { body.trace(t); }); }, body.run};
      }
      default: return loop(scope(depth + 1, buffers, true));
    }
  }

  static Statement copy(Place to, Place from) {
    return {[=](Traced& t) { t.kernel.copy(to.in(t), from.in(t), kRow); },
            [=](Direct& d) {
              std::copy_n(from.in(d), kRow, to.in(d));
              return Flow::next;
            }};
  }

  static Statement jump(Flow flow) {
    const unsigned rarity = flow == Flow::exited ? 11 : 3;
    return {[=](Traced& t) {
              t.kernel.if_then(t.tick % rarity == 0, [&] {
                flow == Flow::broke       ? t.kernel.break_loop()
                : flow == Flow::continued ? t.kernel.continue_loop()
                                          : t.kernel.exit();
              });
            },
            [=](Direct& d) { return d.tick % rarity == 0 ? flow : Flow::next; }};
  }

  static Statement branch(const Statement& yes, const Statement& no) {
    return {[=](Traced& t) {
              t.kernel.if_then(t.tick % 5 < 3, [&] { yes.trace(t); }, [&] { no.trace(t); });
            },
            [=](Direct& d) { return (d.tick % 5 < 3 ? yes : no).run(d); }};
  }

  Statement loop(const Statement& body) {
    const int fixed = pick(2) == 0 ? pick(6) : -1;
    const int copies = 1 + pick(3);
    return {[=](Traced& t) {
              const auto trip = [&](const Value& index) {
                t.kernel.assign(t.tick, t.tick * 5 + index + 1);
                body.trace(t);
              };
              t.kernel.for_range(0, fixed >= 0 ? Value(fixed) : t.tick % 6, trip,
                                 {.copies = copies});
            },
            [=](Direct& d) {
              const uint32_t trips = fixed >= 0 ? fixed : d.tick % 6;
              for (uint32_t index = 0; index < trips; ++index) {
                d.tick = d.tick * 5 + index + 1;
                const Flow flow = body.run(d);
                if (flow == Flow::broke || flow == Flow::exited) {
                  return flow == Flow::exited ? flow : Flow::next;
                }
              }
              return Flow::next;
            }};
  }

  std::mt19937 random_;
};

void check_programs(const Chip& target, unsigned first_seed, unsigned seeds) {
  const TensorType words{DType::i32, {1}};
  const Problem problem = find_operator("vadd").pose(target, {words, words});
  for (unsigned seed = first_seed; seed < first_seed + seeds; ++seed) {
    const Statement whole = Generator(seed).scope(0, 1, false);
    std::vector<int32_t> data(size_t{kRows} * kRow);
    std::ranges::generate(data, std::mt19937(seed));

    Direct direct{{{data.begin(), data.end()}}, seed};
    whole.run(direct);

    Kernel kernel("random", problem);
    const Array tensor = data_tensor(kernel, std::ssize(data));
    Traced traced{kernel, {tensor}, kernel.variable(DType::u32, seed)};
    whole.trace(traced);
    const Program program = kernel.finish();
    const Simulation simulation = run(program, target, data);

    INFO(target.name, " with ", target.flags, " flags, seed ", seed, "\n", print(program, false));
    REQUIRE(findings_of(simulation) == "");
    REQUIRE(std::vector<uint32_t>(data.begin(), data.end()) == direct.buffers[0]);
  }
}

/// Nested copies of the buffers need more room than the smaller memories have.
Chip roomy(const std::string& name) {
  Chip result = chip(name);
  Memory& memory = result.memories[result.vector_memory];
  memory.bytes = std::max<int64_t>(memory.bytes, memory.lanes == 1 ? 1 << 19 : 0);
  return result;
}

TEST_CASE("random programs never race and equal serial execution") {
  unsigned seed = 0;
  for (const std::string name : {"ascend310", "ascend910a", "ascend910b", "mlu270", "bm1684x"}) {
    check_programs(roomy(name), seed += 1000, 150);
  }
}

TEST_CASE("they stay right when flag ids run out") {
  for (const int flags : {0, 1, 2}) {
    Chip scarce = roomy("ascend310");
    scarce.flags = flags;
    check_programs(scarce, 10000 + 1000 * flags, 100);
  }
}

}  // namespace
}  // namespace npusim::builder_tests
