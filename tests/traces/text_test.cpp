#include "traces/text.h"

#include <doctest/doctest.h>

#include "isa/errors.h"
#include "traces/filter.h"
#include "traces/terminal.h"
#include "traces/trace_writer.h"

namespace npusim::traces {
namespace {

TEST_CASE("filters are read as people type them") {
  CHECK(parse_filter("0,2,4..6", "").cores == std::vector{0, 2, 4, 5, 6});
  CHECK(parse_filter("3, 1-2 3,", "").cores == std::vector{1, 2, 3});
  for (const char* window :
       {"1000..2000", "1,000..2,000", "1000-2000", "1000:2000", "1000 .. 2000"}) {
    CHECK(parse_filter("", window).describe() == "cycles 1000..2000");
  }
  CHECK(parse_filter("", "5..").end == Filter::kNoEnd);
  CHECK(parse_filter("", "..5").begin == 0);
  for (const char* window : {"7", "9..3", "4..4", "-5..9", "a..b", "1..99999999999999999999"}) {
    CHECK_THROWS_AS(parse_filter("", window), InputError);
  }
  for (const char* cores : {"x", "-1", "3..1", "0..1024", "2.."}) {
    CHECK_THROWS_AS(parse_filter(cores, ""), InputError);
  }
  CHECK_THROWS_WITH(std::ignore = parse_filter("2", "").kept_cores(2),
                    doctest::Contains("no core 2"));
}

TEST_CASE("a trace's format follows its extension") {
  CHECK(trace_format_of("a.csv/t.JSON") == TraceFormat::perfetto);
  CHECK(trace_format_of("t.json.gz") == TraceFormat::perfetto_gzip);
  CHECK_THROWS_WITH(trace_format_of("t.csv.gz"), doctest::Contains("t.csv.gz"));
}

TEST_CASE("names stay text") {
  CHECK(printable("a\x1b[2J\nb\xc2\x9bé") == "a?[2J b?é");
  CHECK(json_string("a\"\\\n\xff") == "\"a\\\"\\\\\\n\xef\xbf\xbd\"");
  CHECK(csv_cell("=1+1") == "'=1+1");
  CHECK(csv_cell(" @a,\"b\"") == "\"' @a,\"\"b\"\"\"");
  CHECK(csv_cell("-1+2") == "'-1+2");
  CHECK(csv_cell("-1.5") == "-1.5");
}

TEST_CASE("numbers read well") {
  CHECK(grouped(1234567) == "1,234,567");
  CHECK(grouped(-123) == "-123");
  CHECK(percent(0.001) == "<1%");
  CHECK(percent(0.999) == "99%");
  CHECK(byte_size(1536) == "1.5 KiB");
}

TEST_CASE("a sweep marks the fastest valid point, and gives a failed one's reason") {
  const std::vector<Variant> points{{{{"tile", "64"}}, "", 3000, 3.0},
                                    {{{"tile", "128"}}, "", 2000, 2.0},
                                    {{{"tile", "256"}}, "too large, by 1 B", 10, 0.01}};
  CHECK(sweep_table(points) ==
        "tile  cycles    us  ratio\n"
        "64     3,000  3.00  1.50x\n"
        "128    2,000  2.00  1.00x  <- best\n"
        "256                        failed: too large, by 1 B\n"
        "\nbest of 3: tile=128, 2,000 cycles, 2.00 us\n");
  CHECK(sweep_csv(points) ==
        "tile,cycles,time_us,best,failure,findings\n64,3000,3.0000,0,,\n128,2000,2.0000,1,,\n"
        "256,,,0,\"too large, by 1 B\",\n");
}

}  // namespace
}  // namespace npusim::traces
