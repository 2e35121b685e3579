#include "label_table.hpp"
#include "fuzz.hpp"

namespace planeflow::test {
namespace {

TEST(Fuzz, TablesOfLabels) {
  const Folder folder;
  fuzz<Error>(
      {"Title\nfile,kind,text\na.wav,1,\"x, \"\"y\"\"\nz\"\nb,2,w\n", "a \"so\" it is\nb x\n",
       "x|d/a.wav\n\"y|b.wav\n", "{\"path\":\"a\",\"n\":[1]}\n{\"path\":\"b\"}\n"},
      4000, [&](const std::string& text) {
        std::vector<datasets::InputFile> files{{"d/a.wav"}, {"d/b.wav"}};
        std::vector<datasets::LeftOut> passed_over;
        const datasets::LabelTable table(write_anew(folder, "t.csv", text), true, files,
                                         passed_over);
        EXPECT_FALSE(files.empty() || table.names().empty());
        for (const datasets::InputFile& file : files)
          EXPECT_EQ(table.of(file).size(), table.names().size());
      });
}

}  // namespace
}  // namespace planeflow::test
