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
               "date,x,y\n1/2/24,1,2\n1/3/24,3,4\n1/4/24,5,6\n"},
              3000, [&](const std::string& text) {
                datasets::Inputs inputs{
                    .trim_nan = ++round % 3 == 0, .time_axis = 0, .fill_gaps = round % 2 == 0};
                if (round % 5 == 0) inputs.label_columns = {"-1"};
                read_all(write_anew(folder, "in.csv", text), inputs);
              });
}

TEST(Fuzz, TimeStamps) {
  fuzz<Error>({"2024-01-02T10:00:00.5+01:00", "1/2/24 3:04:05 PM", "02-Jan-2024", "01:02,5"}, 5000,
              [](const std::string& text) {
                const auto stamp = datasets::parse_stamp(text);
                if (!stamp) throw Error(Error::Kind::invalid_data, "no time");
                EXPECT_TRUE(stamp->fraction >= 0 && stamp->fraction <= 1);
              });
}

}  // namespace
}  // namespace planeflow::test
