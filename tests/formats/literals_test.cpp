#include "isa/literals.h"

#include <random>

#include "isa/numbers.h"
#include "tests/formats/refusal.h"

using namespace npusim;

TEST_CASE("values have the bits that IEEE 754 and two's complement give them") {
  CHECK(parse_value(DType::f16, "1.5") == 0x3e00);
  CHECK(parse_value(DType::f16, "-0") == 0x8000);
  CHECK(parse_value(DType::f16, "65519") == 0x7bff);
  CHECK(parse_value(DType::f16, "-INF") == 0xfc00);
  CHECK(parse_value(DType::f16, "1e-9") == 0);
  CHECK(parse_value(DType::bf16, "+1") == 0x3f80);
  CHECK(parse_value(DType::f32, "1e-60") == 0);
  CHECK(parse_value(DType::f32, "0x7fc00001") == 0x7fc00001);
  CHECK(parse_value(DType::i8, "-128") == ~uint64_t{127});
  CHECK(parse_value(DType::i8, "0xff") == ~uint64_t{0});
  CHECK(parse_value(DType::i32, "3.000000000000000000e+00") == 3);
  CHECK(parse_value(DType::i64, "9007199254740993.0") == (uint64_t{1} << 53) + 1);
  CHECK(parse_value(DType::u64, "18446744073709551615") == ~uint64_t{0});
}

TEST_CASE("a number that its type cannot hold is refused") {
  CHECK_REFUSED(parse_value(DType::i8, "128"), "does not fit int8");
  CHECK_REFUSED(parse_value(DType::u8, "-1"), "does not fit uint8");
  CHECK_REFUSED(parse_value(DType::i32, "1.5"), "does not fit int32");
  CHECK_REFUSED(parse_value(DType::i32, "nan"), "does not fit int32");
  CHECK_REFUSED(parse_value(DType::u64, "18446744073709551616"), "does not fit");
  CHECK_REFUSED(parse_value(DType::f16, "65520"), "does not fit float16");
  CHECK_REFUSED(parse_value(DType::f32, "1e39"), "does not fit float32");
  for (const char* text : {"", "-", "--1", "+-1", "1x", "0x", "1 2"}) {
    CHECK_REFUSED(parse_value(DType::f32, text), "is not a number");
  }
}

TEST_CASE("every value survives being written as text") {
  std::mt19937_64 random(1);
  for (int index = 0; index < kDTypeCount; ++index) {
    const auto type = static_cast<DType>(index);
    int wrong = 0;
    for (uint64_t i = 0; i < 65536; ++i) {
      const uint64_t bits = canonical_bits(type, size_of(type) <= 2 ? i : random());
      const uint64_t back = parse_value(type, format_value(type, bits));
      wrong +=
          std::isnan(to_double(type, bits)) ? !std::isnan(to_double(type, back)) : back != bits;
    }
    CHECK(wrong == 0);
  }
  CHECK(format_value(DType::f16, 0x2e66) == "0.1");
}

TEST_CASE("shapes as people write them") {
  for (const char* text : {"4x1024", "4X1024", "4,1024", "(4, 1024)", "[4, 1024]", " 4 x 1024 "}) {
    CHECK(parse_shape(text) == Shape{4, 1024});
  }
  CHECK(parse_shape("(7,)") == Shape{7});
  CHECK(parse_shape("0x10") == Shape{0, 10});
  CHECK(parse_shape("()").empty());
  for (const char* text : {"", "4x", "x4", "4.5", "1k"}) {
    CHECK_REFUSED(parse_shape(text), "is not a shape");
  }
  CHECK_REFUSED(parse_shape("-4"), "negative");
}
