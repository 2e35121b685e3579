// Timelines from C++, and their parsers. tests/python compares their columns with SciPy's.

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/timeline.hpp>
#include <planeflow/welch.hpp>

#include "fuzz.hpp"
#include "timeline/name_format.hpp"
#include "timeline/time_zone.hpp"
#include "writers/date_ticks.hpp"

namespace planeflow::test {
namespace {

datasets::DateTime date_of(const char* text) { return datasets::parse_date_time(text).value(); }

TEST(Timelines, GiveTheirColumnsInMemoryWithDatesAndEffort) {
  const Folder folder;
  const std::vector<float> ones(150, 1);
  for (const char* name : {"20210610_000001.npy", "20210610_000006.npy"}) {
    folder.write(name,
                 detail::make_npy_header({}, {ones.size()}) +
                     std::string(reinterpret_cast<const char*>(ones.data()), 4 * ones.size()));
  }
  const datasets::Signals signals({.paths = {folder / ""}, .time_from_name = "%Y%m%d_%H%M%S"});
  const datasets::TimelinePlan plan(Welch{.segment = 10,
                                          .average = Duration::seconds(2),
                                          .detrend = Welch::Detrend::none,
                                          .scaling = Welch::Scaling::spectrum,
                                          .sample_rate = 100},
                                    signals);
  ASSERT_EQ(plan.shape(), (Shape{6, 4}));
  EXPECT_EQ(plan.times()[1], date_of("2021-06-10T00:00:02"));
  EXPECT_EQ(plan.effort(), (std::vector<double>{1, 0.5, 0, 1.5}));
  std::vector<float> levels(plan.count() * plan.shape().size());
  Pipeline pipeline({.backend = Backend::host});
  plan.generate(pipeline, std::as_writable_bytes(std::span(levels)));
  for (const std::size_t column : {0U, 1U, 3U}) EXPECT_NEAR(levels[column], 1, 1e-5);
  EXPECT_TRUE(std::isnan(levels[2]));
  EXPECT_THROW(plan.generate(pipeline, std::as_writable_bytes(std::span(levels).first(5))), Error);
  EXPECT_THROW(plan.generate(pipeline, std::as_writable_bytes(std::span(levels)),
                             [](double) { return false; }),
               Error);
}

TEST(DateTicks, AreRoundOnTheClockAndInTheCalendar) {
  const auto texts = [](const char* first, const char* last) {
    std::string all;
    for (const auto& tick : datasets::date_ticks(date_of(first), date_of(last), 4))
      all += tick.text + (tick.below.empty() ? "," : " " + tick.below + ",");
    return all;
  };
  EXPECT_EQ(texts("2021-06-10T03:36:00", "2021-06-10T03:47:00"), "03:40 2021-06-10,03:45,");
  EXPECT_EQ(texts("2021-06-10T13:00:00", "2021-06-11T07:00:00"),
            "18:00 2021-06-10,00:00 2021-06-11,06:00,");
  EXPECT_EQ(texts("2021-06-03T00:00:00", "2021-07-03T00:00:00"),
            "2021-06-10,2021-06-20,2021-07-01,");
  EXPECT_EQ(texts("2021-02-03T00:00:00", "2022-02-03T00:00:00"),
            "2021-04,2021-07,2021-10,2022-01,");
}

TEST(DateTicks, AreFewAndWithinAnySpan) {
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  for (int round = 0; round < 300; ++round) {
    const auto first = date_of("1950-01-01") + std::chrono::microseconds(random() * 1'000'003ULL);
    const auto last = first + std::chrono::microseconds(std::llround(
                                  std::exp(std::uniform_real_distribution(0.0, 36.0)(random))));
    const auto ticks = datasets::date_ticks(first, last, 13);
    ASSERT_TRUE(!ticks.empty() && ticks.size() <= 13);
    ASSERT_TRUE(ticks.front().time >= first && ticks.back().time <= last);
  }
}

TEST(Fuzz, DatesInNames) {
  fuzz<Error>(
      {"%y%m%d%H%M%S|67416073.210610033655.flac", "%F %T.%3f%z|2021-06-10 03:36:55.250+0200",
       "%Y/%j/%d%b|2021/161/10Jun.wav", "%%%s%f|%1623296215000000"},
      20'000, [](const std::string& text) {
        const std::size_t bar = std::min(text.find('|'), text.size());
        const auto found = datasets::NameFormat(text.substr(0, bar)).find(text.substr(bar));
        EXPECT_EQ(datasets::iso_text(found.time).size(), 26U);
      });
}

TEST(Fuzz, TimeZones) {
  const std::string berlin = detail::read_text("/usr/share/zoneinfo/Europe/Berlin", 1 << 20);
  const std::string before_rule = berlin.substr(0, berlin.rfind("CET-1"));
  const auto try_zone = [](const std::string& bytes) {
    const auto zone = datasets::TimeZone::parse(bytes);
    if (!zone) throw std::invalid_argument("damaged");
    for (const char* shown : {"1700-01-01", "2021-10-31T02:30:00", "2199-06-01"})
      EXPECT_LE(zone->moments(date_of(shown)).size(), 2U);
  };
  fuzz<std::invalid_argument>({berlin}, 2000, try_zone);
  fuzz<std::invalid_argument>(
      {"CET-1CEST,M3.5.0,M10.5.0/3\n", "<+1030>-10:30<+11>-11,M10.1.0/-1,M4.1.0\n"}, 3000,
      [&](const std::string& rule) { try_zone(before_rule + rule); });
}

}  // namespace
}  // namespace planeflow::test
