#include <planeflow/detail/escape.hpp>
#include <planeflow/printable.hpp>

#include "fuzz.hpp"
#include "readers/units.hpp"
#include "resume/carry_over.hpp"

namespace planeflow::test {
namespace {

TEST(Fuzz, ResumeRecords) {
  const datasets::Record record{"ab12", {{"--size", "3"}}, {{"/a", {1, 2}, 4}, {"/b", {1, 2}, 6}}};
  const auto carry = [&](const datasets::Record& earlier, const datasets::Runs& done) {
    for (const datasets::Move& move : carry_over(earlier.inputs, done, record.inputs).kept)
      EXPECT_TRUE(move.to <= 10 && move.count <= 10 - move.to);
  };
  fuzz<std::invalid_argument>({record.text()}, 3000, [&](const std::string& text) {
    carry(datasets::Record::parse(text), {{1, 9}});
  });
  fuzz<std::invalid_argument>({"[[0,3],[5,9]]"}, 3000, [&](const std::string& text) {
    carry(record, datasets::merged(datasets::parse_runs(text)));
  });
}

TEST(Fuzz, AnyBytesComeBackExactlyFromARecordAndFromATerminalsText) {
  fuzz<std::invalid_argument>(
      {"a\\x41\\\xe9\xc3\xa9\xed\xa0\x80\xf4\x90\x80\x80\x1b\xc2\x9b"}, 3000,
      [](const std::string& bytes) {
        const auto record = datasets::Record::parse(
            datasets::Record{"ab", {{"--unit", bytes}}, {{bytes, {}, 1}}}.text());
        EXPECT_EQ(record.inputs.at(0).path, bytes);
        EXPECT_EQ(record.parameters.at("--unit"), bytes);
        EXPECT_EQ(detail::unescaped(printable(detail::escaped(bytes))), bytes);
      });
}

TEST(Fuzz, AUnitWithoutItsPrefixHasNone) {
  fuzz<std::invalid_argument>({"\u00b5V^2/Hz", "millivolts", "mm s-1"}, 3000,
                              [](const std::string& text) {
                                const datasets::Unit unit = datasets::Unit::parse(text);
                                if (unit.exponent != 0) {
                                  EXPECT_EQ(datasets::Unit::parse(unit.base).exponent, 0) << text;
                                }
                              });
}

TEST(Units, DifferByTheirPrefixAndNotByTheirSpelling) {
  for (const auto& [text, base, exponent] :
       std::vector<std::tuple<std::string, std::string, int>>{{"\u03bcV", "V", -6},
                                                              {"Microvolts", "V", -6},
                                                              {"mv", "V", -3},
                                                              {"m", "m", 0},
                                                              {"mm/s^2", "m/s2", -3},
                                                              {"uV^2/Hz", "V2/Hz", -12},
                                                              {"Pa", "Pa", 0},
                                                              {"hPa", "Pa", 2},
                                                              {"min", "min", 0},
                                                              {"cmH2O", "cmH2O", 0}}) {
    const datasets::Unit unit = datasets::Unit::parse(text);
    EXPECT_EQ(std::pair(unit.base, unit.exponent), std::pair(base, exponent)) << text;
  }
}

}  // namespace
}  // namespace planeflow::test
