#include <sys/resource.h>

#include <complex>
#include <csignal>
#include <fstream>
#include <numeric>

#include <planeflow/detail/npy_reader.hpp>

#include "support/rig.hpp"

namespace planeflow::test {
namespace {

template <class T>
std::string bytes_of(const std::vector<T>& values, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (std::size_t at = 0; big_endian && at < bytes.size(); at += sizeof(T)) {
    std::reverse(&bytes[at], &bytes[at] + sizeof(T));
  }
  return bytes;
}

std::string npy(std::string header, const std::string& data, char version = 1) {
  const std::size_t field = version == 1 ? 2 : 4;
  header.resize(detail::round_up(8 + field + header.size() + 1, 16) - 8 - field - 1, ' ');
  return std::string("\x93NUMPY") + version + '\0' +
         bytes_of(std::vector{header.size() + 1}).substr(0, field) + header + '\n' + data;
}

std::string header(const std::string& type, const std::string& shape, bool fortran = false) {
  return "{'descr': " + type + ", 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

class Npy : public testing::Test {
 protected:
  std::vector<float> read(const std::string& file, std::size_t rows = 2, std::size_t columns = 3) {
    std::vector<float> values(rows * columns, -1);
    pipeline.run(copy, npy_input<float>(folder.write("in.npy", file)), output(values, columns));
    return values;
  }
  testing::AssertionResult refused(const std::string& file, const std::string& cause) {
    return refuses(Kind::invalid_data, {"in.npy", cause}, [&] { read(file); });
  }

  static float same(float value) { return value; }
  decltype(elementwise(&same)) copy = elementwise(&same);
  Folder folder;
  Pipeline pipeline{{.backend = Backend::host, .chunk_size = 1}};
  std::vector<float> clean{1, 2, 3, 4, 5, 6};
};

TEST_F(Npy, EveryVersionAndSpellingOfTheHeaderIsRead) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(read(npy(header("'<f4'", "(2, 3)"), bytes_of(clean), version)), clean);
  }
  EXPECT_EQ(read(npy(R"({"shape":(2L,3L,),"fortran_order":False,"descr":"<f4"})", bytes_of(clean))),
            clean);
}

TEST_F(Npy, EveryRealTypeInEitherByteOrderGivesTheCleanValues) {
  const auto check = [&]<class T>(const std::string& type, T /*model*/) {
    const std::vector<T> values{1, 2, 3, 4, 5, 6};
    EXPECT_EQ(read(npy(header("'<" + type + "'", "(2, 3)"), bytes_of(values))), clean) << type;
    EXPECT_EQ(read(npy(header("'>" + type + "'", "(2, 3)"), bytes_of(values, true))), clean)
        << type;
  };
  check("f4", 0.0F);
  check("f8", 0.0);
  check("f16", 0.0L);
  check("i1", std::int8_t());
  check("u2", std::uint16_t());
  check("i4", 0);
  check("i8", 0L);
  check("u8", 0UL);
  const std::vector<std::uint16_t> halves{0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600};
  EXPECT_EQ(read(npy(header("'<f2'", "(2, 3)"), bytes_of(halves))), clean);
}

TEST_F(Npy, FortranOrderGivesTheSameItems) {
  for (const auto [rows, columns] : {std::array{2UL, 3UL}, {3000UL, 5UL}, {7UL, 9000UL}}) {
    std::vector<float> expected(rows * columns);
    std::iota(expected.begin(), expected.end(), 0.0F);
    std::vector<double> stored;
    for (std::size_t i = 0; i < expected.size(); ++i)
      stored.push_back(expected[i % rows * columns + i / rows]);
    const std::string shape = "(" + std::to_string(rows) + ", " + std::to_string(columns) + ")";
    EXPECT_EQ(read(npy(header("'<f8'", shape, true), bytes_of(stored)), rows, columns), expected);
  }
}

TEST_F(Npy, ComplexNumbersOfEitherSizeAndByteOrderAreReadAndWritten) {
  using Complex = std::complex<float>;
  const auto pass = elementwise([](Complex z) { return z; });
  const auto read_complex = [&](const std::filesystem::path& path) {
    std::vector<Complex> values(3);
    pipeline.run(pass, npy_input<Complex>(path), output(values, 3));
    return values;
  };
  const std::vector<Complex> expected{{1, 2}, {3, 4}, {5, 6}};
  const std::vector<double> wide(clean.begin(), clean.end());
  for (const std::string& file : {npy(header("'<c8'", "(3,)"), bytes_of(clean)),
                                  npy(header("'>c8'", "(3,)"), bytes_of(clean, true)),
                                  npy(header("'>c16'", "(1, 3)"), bytes_of(wide, true))}) {
    EXPECT_EQ(read_complex(folder.write("in.npy", file)), expected);
  }
  pipeline.run(pass, input(expected), npy_output<Complex>(folder / "out.npy", {3}));
  EXPECT_NE(folder.read("out.npy").find("'<c8'"), std::string::npos);
  EXPECT_EQ(read_complex(folder / "out.npy"), expected);

  const auto real = folder.write("in.npy", npy(header("'<f4'", "(6,)"), bytes_of(clean)));
  EXPECT_TRUE(refuses(Kind::invalid_data, {"float32", "complex64"}, [&] { read_complex(real); }));
}

TEST_F(Npy, AnItemLengthCutsAFileOfOneAxisIntoChunks) {
  const auto path = folder.write("in.npy", npy(header("'<f4'", "(6,)"), bytes_of(clean)));
  const auto out = folder / "out.npy";
  EXPECT_EQ(pipeline.run(copy, npy_input<float>(path, 2), npy_output<float>(out, {6}, 2)).chunks,
            3U);
  std::vector<float> values(6);
  EXPECT_EQ(pipeline.run(copy, npy_input<float>(out, 1), output(values)).chunks, 6U);
  EXPECT_EQ(values, clean);
  for (const std::size_t length : {0U, 4U}) {
    EXPECT_TRUE(refuses(Kind::invalid_argument, {"in.npy", "6 elements", "item length"},
                        [&] { npy_input<float>(path, length); }));
  }
}

TEST_F(Npy, ADimensionMayPassTwoToThe31) {
  const auto path = folder.write("sparse.npy", npy(header("'|u1'", "(3000000000,)"), ""));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) + 2'999'999'999);
  std::ofstream(path, std::ios::app) << '\7';
  float last = 0;
  detail::NpyReader(path).read(2'999'999'999, {}, std::as_writable_bytes(std::span(&last, 1)));
  EXPECT_EQ(last, 7);
}

TEST_F(Npy, ABadFileIsRefusedByNameAndCause) {
  EXPECT_TRUE(refused(npy(header("'<f4'", "(2, 3)"), "short"), "cut short"));
  EXPECT_TRUE(refused(npy(header("'<f4'", "(1000000, 1000000)"), ""), "cut short"));
  EXPECT_TRUE(refused(npy(header("'<f4'", "(4294967296, 4294967296)"), ""), "impossibly large"));
  EXPECT_TRUE(refused(npy(header("'<f4'", "(-2, 3)"), ""), "damaged"));
  EXPECT_TRUE(refused(npy(header("'|O'", "(2, 3)"), ""), "pickled"));
  EXPECT_TRUE(refused(npy(header("'<c8'", "(3,)"), bytes_of(clean)), "complex"));
  EXPECT_TRUE(refused(npy(header("'<U3'", "(2, 3)"), ""), "not real numbers"));
  EXPECT_TRUE(refused(npy(header("[('a', '<f4')]", "(2,)"), ""), "named fields"));
  EXPECT_TRUE(refused(npy(header("'<f4'", "(2, 3)"), bytes_of(clean), 4), "version 4"));
  EXPECT_TRUE(refused("PK\3\4 an archive", ".npz"));
  EXPECT_TRUE(refused("1,2,3\n4,5,6\n", "not a .npy file"));
  EXPECT_TRUE(refused("", "empty"));
}

TEST_F(Npy, AnOutputReadsBackThroughTheStagingOfADevice) {
  Rig rig(Machine::simulated, {.pinned_budget = 8 * KiB});
  const auto stage = plain_stage<Items<const double>, Items<double>>(
      [](auto&, auto in, auto out) { std::copy_n(in.data(), in.element_count(), out.data()); });
  std::vector<double> values(30'000);
  std::iota(values.begin(), values.end(), 0.5);
  rig->run(stage, input(values, 3000), npy_output<double>(folder / "out.npy", {10, 30, 100}));
  EXPECT_EQ(detail::NpyReader(folder / "out.npy").header().shape, (std::vector{10UL, 30UL, 100UL}));
  std::vector<double> back(values.size());
  rig->run(stage, npy_input<double>(folder / "out.npy"), output(back, 3000));
  EXPECT_EQ(back, values);
}

TEST_F(Npy, AFailedJobOrAFullDiskLeavesAnEarlierOutputAndNothingElse) {
  const auto path = folder.write("out.npy", "earlier");
  const auto fails_late =
      elementwise([](float x) { return x < 6 ? x : throw std::range_error(""); });
  EXPECT_THROW(pipeline.run(fails_late, input(clean), npy_output<float>(path, {6})),
               std::range_error);

  // A limit on file size stands for the disk.
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small{100, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto refusal = refuses(Kind::io, {"out.npy", "too large"}, [&] {
    pipeline.run(copy, input(clean), npy_output<float>(path, {6}));
  });
  setrlimit(RLIMIT_FSIZE, &old);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_TRUE(refusal);

  EXPECT_TRUE(refuses(Kind::io, {"out.npy", "needs 4 PB"}, [&] {
    pipeline.run([](const HostChunk&, Items<float>) {},
                 npy_output<float>(path, {1'000'000'000, 1'000'000}));
  }));
  EXPECT_EQ(folder.files(), std::vector<std::string>{"out.npy"});
  EXPECT_EQ(folder.read("out.npy"), "earlier");
}

TEST_F(Npy, TheNextWriterRemovesWhatAKilledOneLeftButNotWhatALiveOneWrites) {
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto killed_while_writing = [&] {
    const detail::PendingFile array(folder / "out.npy", detail::IfExists::replace);
    const detail::PendingFile config(folder / "my.toml", detail::IfExists::replace);
    static_cast<void>(std::raise(SIGKILL));
  };
  EXPECT_EXIT(killed_while_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(folder.files().size(), 2U);
  pipeline.run(copy, input(clean), npy_output<float>(folder / "out.npy", {6}));
  Config().save(folder / "my.toml");
  EXPECT_EQ(folder.files(), (std::vector<std::string>{"my.toml", "out.npy"}));

  detail::PendingFile live(folder / "my.toml", detail::IfExists::replace);
  live.write_text("the later one");
  Config().save(folder / "my.toml");
  detail::remove_abandoned_files(folder / "");
  live.commit();
  EXPECT_EQ(folder.read("my.toml"), "the later one");
}

}  // namespace
}  // namespace planeflow::test
