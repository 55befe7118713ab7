#include "sim/ops/values/elementwise.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/lists.h"
#include "isa/numbers.h"
#include "tests/values/element_reference.h"
#include "tests/values/samples.h"

namespace npusim::test {
namespace {

/// The destination's old values, then each source's.
using Columns = std::array<Values, 4>;

/// An Operation as the interpreter would hand it over.
class Prepared {
 public:
  explicit Prepared(const ElementCase& test)
      : registers_{test.scalar, static_cast<uint64_t>(test.clamp.value_or(0)),
                   static_cast<uint64_t>(test.exponent.value_or(0))} {
    decoded_.registers = {0, 0, 0, 1, 2};
    decoded_.first[static_cast<size_t>(Field::clamp)] = 3;
    decoded_.count[static_cast<size_t>(Field::clamp)] = test.clamp.has_value();
    decoded_.first[static_cast<size_t>(Field::exponent)] = 4;
    decoded_.count[static_cast<size_t>(Field::exponent)] = test.exponent.has_value();
    operation.operands = Operands(decoded_, registers_.data());
    operation.opcode = test.opcode;
    operation.type = test.type;
    operation.source_type = test.source_type;
    operation.rounding = test.rounding;
    operation.saturate = test.saturate;
  }

  int64_t run(std::byte* destination, std::array<const std::byte*, 3> sources, size_t count,
              int64_t rows = 1) const {
    const ElementFunction function = find_element_function(operation);
    REQUIRE((function != nullptr));
    const auto length = static_cast<int64_t>(count) / rows;
    const int64_t pitch = length * size_of(operation.source_type);
    const JointPiece::Axis axis{rows, {length * size_of(operation.type), pitch, pitch, pitch}};
    return function({destination, sources, count / rows, &operation, rows == 1 ? nullptr : &axis});
  }

  Operation operation;

 private:
  std::array<uint64_t, 3> registers_;
  DecodedOperands decoded_;
};

/// How many steps of the type a result may lie from the correctly rounded one.
int64_t tolerance(const ElementCase& test) {
  using enum Opcode;
  const bool single = test.type == DType::f32;
  switch (test.opcode) {
    case vexp:
    case vexp2:
    case vln:
    case vrsqrt:
    case vsin:
    case vcos:
    case verf: return 1;
    case vlog2:
    case vasin:
    case vtanh:
    case vsigmoid: return single ? 2 : 1;
    case vgelu: return single ? 6 : 1;
    default: return 0;
  }
}

std::vector<Element> expected_elements(const ElementCase& test, const Columns& columns) {
  const std::string_view letters = info(test.opcode).operands;
  std::vector<Element> expected(columns[0].size());
  for (size_t i = 0; i < expected.size(); ++i) {
    std::array<uint64_t, 4> operands{};
    for (size_t k = 0; k < letters.size(); ++k) {
      operands[k] = is_memory_operand(letters[k]) ? columns[k][i] : test.scalar;
    }
    expected[i] = reference_element(test, operands);
  }
  return expected;
}

/// Runs from odd addresses, with the last byte of each source at the end of its allocation.
Values run_columns(const ElementCase& test, const Columns& columns, int64_t rows,
                   int64_t& overflow) {
  constexpr std::byte kGuard{0xa5};
  std::array<std::vector<std::byte>, 4> bytes;
  for (size_t k = 0; k < bytes.size(); ++k) {
    bytes[k] = to_bytes(k == 0 ? test.type : test.source_type, columns[k]);
    bytes[k].insert(bytes[k].begin(), kGuard);
    bytes[k].shrink_to_fit();
  }
  bytes[0].push_back(kGuard);
  overflow = Prepared(test).run(bytes[0].data() + 1,
                                {bytes[1].data() + 1, bytes[2].data() + 1, bytes[3].data() + 1},
                                columns[0].size(), rows);
  CHECK((bytes[0].front() == kGuard && bytes[0].back() == kGuard));
  return from_bytes(test.type, bytes[0].data() + 1, columns[0].size());
}

void check_run(const ElementCase& test, const Columns& columns,
               const std::vector<Element>& expected, int64_t rows) {
  INFO(fmt::format("{}.{}.{}.{} scalar {:#x} saturate {}", info(test.opcode).mnemonic,
                   suffix_of(test.type), suffix_of(test.source_type), name_of(test.rounding),
                   test.scalar, test.saturate));
  const auto first = std::ranges::find(expected, true, &Element::overflowed);
  std::optional<Values> other_target;
  on_each_target([&] {
    int64_t overflow = 0;
    const Values results = run_columns(test, columns, rows, overflow);
    CHECK(overflow == (first == expected.end() ? kNoOverflow : first - expected.begin()));
    if (other_target == results) {
      return;
    }
    CHECK_MESSAGE(!other_target, "targets differ");
    other_target = results;
    const uint64_t allowed = tolerance(test);
    for (size_t i = 0; i < results.size(); ++i) {
      if (std::max(results[i], expected[i].bits) - std::min(results[i], expected[i].bits) >
          allowed) {
        FAIL_CHECK(fmt::format("{:#x} for {:#x}; a {:#x}, b {:#x}", results[i], expected[i].bits,
                               columns[1][i], columns[2][i]));
        return;
      }
    }
  });
}

/// After one huge result a run takes another path. So some elements run again, in three rows and
/// with the huge ones last.
void check(const ElementCase& test, const Columns& columns) {
  constexpr size_t kMostAgain = 600;
  constexpr int64_t kRows = 3;
  const std::vector<Element> expected = expected_elements(test, columns);
  check_run(test, columns, expected, 1);
  std::vector<size_t> order(std::min(kMostAgain, expected.size() / kRows * kRows));
  for (size_t i = 0; i < order.size(); ++i) {
    order[i] = i * expected.size() / order.size();
  }
  std::ranges::stable_partition(order, [&](size_t i) {
    const bool converts = info(test.opcode).has(Trait::converts);
    return std::abs(to_double(test.type, expected[i].bits)) <
               (test.type == DType::f16 ? 3e4 : 1e18) &&
           !(converts && std::isnan(to_double(test.source_type, columns[1][i])));
  });
  Columns again;
  for (size_t k = 0; k < columns.size(); ++k) {
    again[k] =
        columns[k].empty() ? Values{} : mapped(order, [&](size_t i) { return columns[k][i]; });
  }
  check_run(test, again, mapped(order, [&](size_t i) { return expected[i]; }), kRows);
}

Columns random_columns(const ElementCase& test, size_t count) {
  return {random_values(test.type, count, 1), random_values(test.source_type, count, 2),
          random_values(test.source_type, count, 3), random_values(test.source_type, count, 4)};
}

/// Random values, then each edge value: against every other if the row has a second source.
Columns mixed_columns(const ElementCase& test) {
  constexpr size_t kRandom = 203;
  const Values edges = edge_values(test.source_type);
  const std::string_view letters = info(test.opcode).operands;
  const size_t rounds = letters.size() > 2 && is_memory_operand(letters[2]) ? edges.size() : 1;
  Columns columns = random_columns(test, kRandom + edges.size() * rounds);
  for (size_t i = 0; i < edges.size() * rounds; ++i) {
    columns[1][kRandom + i] = edges[i % edges.size()];
    columns[2][kRandom + i] = edges[i / edges.size()];
  }
  return columns;
}

Columns single_column(const Values& values) {
  return {Values(values.size()), values, Values(values.size()), {}};
}

/// Every row with every type that it takes.
std::vector<ElementCase> plain_cases() {
  std::vector<ElementCase> cases;
  for (const InstructionInfo& row : kInstructions) {
    for (const DType type : vector_types()) {
      // Those for int4 and the fused conversions need another type for their source.
      if (row.has(Trait::elementwise) && contains(row.types, type) && row.types != type_bit(type) &&
          row.types != kNarrowTypes) {
        cases.push_back({.opcode = row.opcode, .type = type});
      }
    }
  }
  cases.push_back({.opcode = Opcode::vaxpy, .type = DType::f32, .source_type = DType::f16});
  cases.push_back({.opcode = Opcode::vmla, .type = DType::f32, .source_type = DType::f16});
  return cases;
}

std::vector<ElementCase> transcendental_cases() {
  std::vector<ElementCase> cases = plain_cases();
  std::erase_if(cases, [](const ElementCase& test) {
    return test.type != DType::f32 || (info(test.opcode).cost != CostClass::vector_transcendental &&
                                       test.opcode != Opcode::vrsqrt);
  });
  return cases;
}

std::vector<ElementCase> in_every_mode(ElementCase test) {
  std::vector<ElementCase> cases;
  for (int mode = 0; mode < kRoundingCount; ++mode) {
    test.rounding = static_cast<Rounding>(mode);
    cases.push_back(test);
  }
  return cases;
}

constexpr std::array kFloatTypes{DType::f16, DType::bf16, DType::f32};

TEST_CASE("each element-wise row equals its reference for every type") {
  for (ElementCase test : plain_cases()) {
    const Columns columns = mixed_columns(test);
    Values scalars{0};
    if (info(test.opcode).operands.find_first_of("vw") != std::string_view::npos) {
      scalars = {from_double(test.source_type, 3), from_double(test.source_type, -60000), 0,
                 from_double(test.source_type, 8 * size_of(test.type)),
                 from_double(test.source_type, NAN)};
    }
    for (const uint64_t scalar : scalars) {
      test.scalar = scalar;
      test.saturate = false;
      check(test, columns);
      if (test.type == DType::f16) {
        test.saturate = true;
        check(test, columns);
      }
    }
  }
}

TEST_CASE("each row of one source is right for every float16 and bfloat16") {
  for (const ElementCase& test : plain_cases()) {
    if (info(test.opcode).operands == "WR" && is_float(test.type) && size_of(test.type) == 2) {
      check(test, single_column(all_values(test.type)));
    }
  }
}

TEST_CASE("float32 transcendentals keep their error bounds, with and without clamp") {
  const Values values = random_values(DType::f32, 30000, 5);
  // tpu-kernel's tests hold what `clamp` makes of the others.
  Values ordinary(values.begin(), values.begin() + 999);
  std::erase_if(ordinary, [](uint64_t bits) { return bits < 0x00800000 || bits >= 0x7f800000; });
  for (ElementCase test : transcendental_cases()) {
    check(test, single_column(values));
    test.clamp = 1;
    check(test, single_column(ordinary));
  }
}

TEST_CASE("float32 transcendentals keep their bounds over a sweep" * doctest::skip()) {
  Values values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 2039) {
    values.push_back(bits);
  }
  for (const ElementCase& test : transcendental_cases()) {
    check(test, single_column(values));
  }
}

TEST_CASE("runs of every short length touch only their elements") {
  for (const DType type : vector_types()) {
    for (size_t count = 0; count <= 67; ++count) {
      for (const ElementCase& test :
           {ElementCase{Opcode::vadd, type}, ElementCase{Opcode::vconv, type, DType::f16},
            ElementCase{Opcode::vconv, type, DType::i64}}) {
        check(test, random_columns(test, count));
      }
    }
  }
}

TEST_CASE("conversions between all types round as convert() does in every mode") {
  for (const DType from : vector_types()) {
    for (const DType to : vector_types()) {
      const Columns columns = mixed_columns({Opcode::vconv, to, from});
      for (ElementCase test : in_every_mode({Opcode::vconv, to, from})) {
        check(test, columns);
        if (is_float(to) || is_float(from)) {
          test.exponent = is_float(to) ? -20 : 3;
          test.clamp = 1;
          check(test, columns);
        }
      }
    }
  }
}

TEST_CASE("float32 narrows correctly at and beside the ties of 16-bit floats") {
  for (const DType to : {DType::f16, DType::bf16}) {
    Values values;
    const uint64_t infinity = from_double(to, HUGE_VAL);
    for (uint64_t bits = 0; bits + 1 < infinity; bits += bits < 1100 ? 1 : 37) {
      const uint64_t tie =
          from_double(DType::f32, (to_double(to, bits) + to_double(to, bits + 1)) / 2);
      values.insert(values.end(), {tie - 1, tie, tie + 1, tie | 0x80000000});
    }
    for (const ElementCase& test : in_every_mode({Opcode::vconv, to, DType::f32})) {
      check(test, single_column(values));
    }
  }
}

TEST_CASE("a scaled conversion rounds the product once") {
  for (const DType from : {DType::i32, DType::u8, DType::f32}) {
    for (const double scale : {1.0, 0.3, 0x1p-8, 0x1p-9}) {
      ElementCase test{Opcode::vconv_scaled, DType::f16, from};
      test.scalar = from_double(DType::f16, scale);
      check(test, mixed_columns(test));
    }
  }
}

TEST_CASE("a scaled conversion of integers that float32 holds rounds once too") {
  Values values = random_values(DType::i32, 20003, 7);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<int32_t>(values[i]) >> (7 + i % 12);
  }
  // The scale is 2047 / 2^20, and float32 would round this product onto a tie of float16.
  values.push_back(1050625);
  for (const double scale : {2047 * 0x1p-20, -0.3, 0x1p-24, 0.0, HUGE_VAL}) {
    ElementCase test{Opcode::vconv_scaled, DType::f16, DType::i32};
    test.scalar = from_double(DType::f16, scale);
    check(test, single_column(values));
  }
}

TEST_CASE("add, subtract, multiply and round take every rounding mode") {
  for (const Opcode opcode : {Opcode::vadd, Opcode::vsub, Opcode::vmul, Opcode::vround}) {
    for (const DType type : kFloatTypes) {
      const Columns columns = mixed_columns({opcode, type});
      for (const ElementCase& test : in_every_mode({opcode, type})) {
        check(test, columns);
      }
    }
  }
}

TEST_CASE("with clamp, a product with a zero is +0 whatever the other factor") {
  for (const Opcode opcode : {Opcode::vmul, Opcode::vmuls}) {
    for (const DType type : kFloatTypes) {
      for (const int64_t clamp : {0, 1}) {
        const ElementCase test{.opcode = opcode, .type = type, .clamp = clamp};
        check(test, mixed_columns(test));
      }
    }
  }
}

TEST_CASE("a combination that npusim lacks has no function") {
  for (const ElementCase& test :
       {ElementCase{Opcode::vdiv, DType::f32, DType::f32, Rounding::zero},
        ElementCase{Opcode::vmla, DType::f16, DType::f32}, ElementCase{Opcode::vexp, DType::i32},
        ElementCase{Opcode::vadd, DType::f64}}) {
    CHECK((find_element_function(Prepared(test).operation) == nullptr));
  }
}

TEST_CASE("float16 widens in place from the upper half of its destination") {
  constexpr size_t kCount = 203;
  Values halves;
  Values expected;
  for (size_t i = 0; i < kCount; ++i) {
    halves.push_back(from_double(DType::f16, i));
    expected.push_back(from_double(DType::f32, i));
  }
  on_each_target([&] {
    std::vector<std::byte> bytes = to_bytes(DType::f16, halves);
    bytes.insert(bytes.begin(), 2 * kCount, std::byte{});
    Prepared({Opcode::vconv, DType::f32, DType::f16})
        .run(bytes.data(), {&bytes[2 * kCount]}, kCount);
    CHECK(from_bytes(DType::f32, bytes.data(), kCount) == expected);
  });
}

}  // namespace
}  // namespace npusim::test
