#include "fuzz.hpp"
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

}  // namespace
}  // namespace planeflow::test
