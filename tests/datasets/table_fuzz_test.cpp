#include <fmt/format.h>

#include "events/event_table.hpp"
#include "fuzz.hpp"
#include "readers/tables/time_stamps.hpp"

namespace planeflow::test {
namespace {

TEST(Fuzz, Tables) {
  const Folder folder;
  std::size_t round = 0;
  fuzz<Error>({"Title\r\na,b,c\r\n1,2.5,3\r\n\r\n4,5e-1,NaN\r\n", "\"x \"\"y\";1,5;2\nz;3;4,25\n",
               "# c\n 1  2\t3\n4 5\n", "v\n1\n2\n\n3\nnan\n"},
              6000, [&](const std::string& text) {
                ++round;
                read_all(write_anew(folder, "in.csv", text),
                         {.skip_columns = round % 2, .trim_nan = round % 3 == 0});
              });
}

TEST(Fuzz, TablesOfColumns) {
  const Folder folder;
  std::size_t round = 0;
  fuzz<Error>({"Logger 7\ntime,x,kind\ns,g,\n0.0,1,a\n0.5,,a\n1.0,3,b\n",
               "when;x;y\n1.2.2024 10:00;1,5;2\n1.2.2024 10:01;3;NA\n", "1.5 2 3\n\n4 5 6\n",
               "t (s),x\n0,1\n1,2\n2,3\n3,4\n50,5\n51,6\n52,7\n",
               "day,clock,x\n2024-01-02,23:59:59,1\n2024-01-03,00:00:00,2\n",
               "date,x,y\n1/2/24,1,2\n1/3/24,3,4\n1/4/24,5,6\n"},
              3000, [&](const std::string& text) {
                datasets::Inputs inputs{
                    .trim_nan = ++round % 3 == 0, .time_axis = 0, .fill_gaps = round % 2 == 0};
                if (round % 5 == 0) inputs.label_columns = {"-1"};
                read_all(write_anew(folder, "in.csv", text), inputs);
              });
}

TEST(Fuzz, EventTables) {
  const Folder folder;
  fuzz<Error>({"Events\nfile,onset,duration,kind\na,1.5,2,\"x, y\"\nb,3,n/a,z\n", "1.5s x\n20 y\n",
               "# start end\n1 2\n", "Start (ms);End (ms)\n1,5;2,5\n"},
              3000, [&](const std::string& text) {
                const auto table =
                    datasets::read_event_table(write_anew(folder, "e.csv", text), "");
                for (const datasets::EventTable::Row& row : table.rows) {
                  EXPECT_TRUE(row.start.amount >= 0 && row.length.amount >= 0);
                  EXPECT_EQ(row.labels.size(), table.label_names.size());
                }
              });
}

/// One log of 40 rows at 8 Hz, in a spelling that `random` picks.
class Spelling {
 public:
  static constexpr int rows = 40;
  static float value(int row, int channel) {
    return static_cast<float>((row * 37 + channel * 11) % 53 - 20) / 8;
  }

  explicit Spelling(std::mt19937& random) : random_(&random) {}

  std::string text() {
    separator_ = pick({",", ";", "\t", " ", ", "});
    has_comma_ = separator_[0] != ',' && one_in(2);
    quote_ = separator_ != " " && one_in(4) ? "\"" : "";
    end_ = (one_in(4) ? separator_ : "") + pick({"\n", "\r\n", "\r", "\n\n"});
    const std::string clock =
        pick({"{0:.3f}", "{0:.4e}", "2024-02-29T10:00:{0:06.3f}Z", "29.02.2024 10:00:{0:06.3f}",
              "2/29/24 10:00:{0:06.3f}", "10:00:{0:06.3f}"});
    const bool is_two_cells = separator_ == " " && clock.find(' ') != std::string::npos;
    const std::string number = pick({"{}", "{:.3f}", "{:+.4E}"});
    const bool has_units = one_in(3) && !is_two_cells;
    const bool has_index = separator_ != " " && !has_units && one_in(4);
    const bool is_reversed = one_in(4);
    std::string text =
        pick({"", "\xef\xbb\xbf"}) + pick({"", "Export of 2024-03-01, run 7\n\n", "# a; b, c\n",
                                           "Serial: 12\nGain" + separator_ + "2\n"});
    text += line(has_index, "",
                 {is_two_cells ? "date time"
                  : has_units  ? "Time"
                               : "time_s",
                  "x", "y"});
    if (has_units) text += line(false, "", {"s", "mV", "mV"});
    for (int i = 0; i < rows; ++i) {
      const int row = is_reversed ? rows - 1 - i : i;
      text += line(has_index, std::to_string(i),
                   {decimal(clock, row / 8.0), decimal(number, value(row, 0)),
                    decimal(number, value(row, 1))});
      if (one_in(30)) text += pick({"\n", "# a remark\n", separator_ + separator_ + '\n'});
    }
    return text;
  }

 private:
  bool one_in(unsigned count) { return (*random_)() % count == 0; }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[(*random_)() % choices.size()];
  }

  [[nodiscard]] std::string decimal(const std::string& format, double number) const {
    std::string text = fmt::format(fmt::runtime(format), number);
    if (const std::size_t point = text.rfind('.'); has_comma_ && point < text.size())
      text[point] = ',';
    return text;
  }
  [[nodiscard]] std::string line(bool has_index, const std::string& index,
                                 const std::vector<std::string>& cells) const {
    std::string text = has_index ? index + separator_ : "";
    for (const std::string& cell : cells)
      text.append(quote_).append(cell).append(quote_).append(separator_);
    return text.substr(0, text.size() - separator_.size()) + end_;
  }

  std::mt19937* random_;
  std::string separator_, quote_, end_;
  bool has_comma_ = false;
};

TEST(Tables, EverySpellingOfALogGivesItsNamesRateAndSamples) {
  const Folder folder;
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  for (int round = 0; round < 1000; ++round) {
    const std::string text = Spelling(random).text();
    SCOPED_TRACE(text.substr(0, 300));
    std::unique_ptr<datasets::Reader> reader;
    ASSERT_NO_THROW(reader = datasets::open_table(
                        datasets::Location(write_anew(folder, "in.csv", text)), {.time_axis = 0}));
    ASSERT_EQ(reader->lengths, std::vector<std::size_t>(2, Spelling::rows));
    ASSERT_EQ(reader->name(0) + reader->name(1), "xy");
    ASSERT_EQ(reader->sample_rate(1), 8);
    std::vector<float> samples(Spelling::rows);
    reader->read(std::array{datasets::SignalPart{1, 0, samples}});
    for (int row = 0; const float sample : samples) ASSERT_EQ(sample, Spelling::value(row++, 1));
  }
}

TEST(Tables, ALogStatesItsUnitsAndEachRecordingsStart) {
  const Folder folder;
  std::string rows;
  for (const char* time : {"0:00", "0:01", "0:02", "5:00", "5:01", "5:02"})
    rows += fmt::format("2024-01-02T09:0{}Z,1.5,2\n", time);
  for (const std::string header : {"when,x (mV),y\n", "when,x,y\n,[mV],\n"}) {
    const auto reader = datasets::open_table(
        datasets::Location(write_anew(folder, "in.csv", header + rows)), {.time_axis = 0});
    ASSERT_EQ(reader->lengths.size(), 4U);
    const datasets::Metadata later = reader->metadata(2);
    EXPECT_EQ(later.unit, "mV");
    EXPECT_EQ(reader->metadata(3).unit, "");
    EXPECT_EQ(later.recording, 1U);
    EXPECT_EQ(later.start_seconds, 300);
    EXPECT_EQ(later.start_time, std::chrono::sys_seconds(std::chrono::seconds(1'704'186'300)));
    EXPECT_EQ(later.rate_source, "the column \"when\"");
  }
}

TEST(Tables, ADateGivesItsSecondsSince1970) {
  for (const char* text : {"2024-01-02T10:00:00+01:00", "2024/01/02 04:00:00 -0500", "2.1.24 9:00",
                           "02-Jan-2024 09:00:00 UTC", "January 2, 2024 9:00 AM"}) {
    EXPECT_EQ(datasets::StampReader().read(text).value_or(datasets::TimeStamp()).seconds,
              1'704'186'000)
        << text;
  }
  for (const char* text : {"", "1.2.3", "2024-02-30", "10:61", "10:00 sharp", "1 2 2024"})
    EXPECT_FALSE(datasets::is_stamp(text)) << text;
}

TEST(Fuzz, TimeStamps) {
  fuzz<Error>({"2024-01-02T10:00:00.5+01:00", "1/2/24 3:04:05 PM", "02-Jan-2024", "01:02,5"}, 5000,
              [](const std::string& text) {
                const auto stamp = datasets::StampReader().read(text);
                if (!stamp) throw Error(Error::Kind::invalid_data, "no time");
                EXPECT_TRUE(stamp->fraction >= 0 && stamp->fraction <= 1);
              });
}

}  // namespace
}  // namespace planeflow::test
