// `generate`: any bindings, any sizes, smaller types, and what it refuses.

#include <cmath>
#include <numeric>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Generate, Machine::host, Machine::gpu);

template <class Check>
void for_each_transform(const Check& check) {
  check(Scalogram{.scales = geometric(1, 200, 300), .precision = 12});
  check(Spectrogram{.n_fft = 255, .hop = 1});
  check(Spectrogram{.n_fft = 512, .hop = 1, .mels = 200, .sample_rate = 8000, .db = true});
  check(Gaf{.method = Gaf::Method::difference});
  check(Recurrence{});
}

TEST_P(Generate, SignalsOfUnequalLengthGiveThePlanesThatTheyGiveAlone) {
  Rig alone(Machine::host);
  Rig rig(GetParam(), {.streams = 3, .chunk_size = MiB});
  std::vector<std::vector<float>> signals;
  for (const std::size_t length : {2U, 301U, 3U, 64U, 65U, 1031U, 7U, 7U, 200U, 180U, 190U, 5U}) {
    signals.push_back(signal_of(length, signals.size()));
  }
  for_each_transform([&](const auto& transform) {
    std::vector<std::vector<float>> separate;
    std::size_t total = 0;
    for (const auto& signal : signals)
      total += separate.emplace_back(Chain(transform).shape(signal.size()).size(), NAN).size();
    std::vector<float> packed(total, NAN);
    generate(*rig, transform, input(signals), separate);
    generate(*rig, transform, input(signals), packed);
    const float* next = packed.data();
    for (std::size_t i = 0; i < signals.size(); next += separate[i++].size()) {
      const std::vector<float> expected = plane_of(*alone, transform, signals[i]);
      EXPECT_LT(error_of(separate[i], expected), 2e-4) << "signal " << i;
      EXPECT_LT(error_of(next, expected), 2e-4) << "signal " << i;
    }
  });
}

TEST_P(Generate, ThreeStreamsAnOddLengthAndAShortLastChunkEqualOneStream) {
  const std::vector<float> signals = signal_of(23UL * 101);
  for_each_transform([&](const auto& transform) {
    const std::size_t size = Chain(transform).shape(101).size();
    std::vector<float> one(23 * size, NAN);
    std::vector<float> three(23 * size, NAN);
    generate(*Rig(GetParam(), {.streams = 1, .chunk_size = GiB}), transform, input(signals, 101),
             one);
    const Report report =
        generate(*Rig(GetParam(), {.streams = 3, .chunk_size = GiB}), {.max_items = 5}, transform,
                 input(signals, 101),
                 consume<float>(size, [&](std::size_t first, Items<const float> planes) {
                   std::copy_n(planes.data(), planes.element_count(), &three[first * size]);
                 }));
    EXPECT_EQ(report.chunks, 5U);
    EXPECT_LT(error_of(three, one), 2e-4);
  });
}

TEST_P(Generate, NoSignalsGiveNoPlanes) {
  const std::vector<std::vector<float>> signals;
  std::vector<float> planes;
  for_each_transform([&](const auto& transform) {
    EXPECT_EQ(generate(*Rig(GetParam()), transform, input(signals), planes).chunks, 0U);
  });
}

class Split : public GpuTest {};

TEST_F(Split, APlaneLargerThanTheDeviceBudgetComesOutTheSameInEveryType) {
  Rig roomy(Machine::gpu);
  Rig tight(Machine::gpu, {.device_budget = 700 * KiB});
  const std::vector<float> signal = signal_of(2003);
  for_each_transform([&](const auto& transform) {
    Report report;
    EXPECT_LT(
        error_of(plane_of(*tight, transform, signal, &report), plane_of(*roomy, transform, signal)),
        2e-4);
    EXPECT_GT(report.chunks, 2U);
    EXPECT_LE(report.peak_device_bytes, 700 * KiB);
    EXPECT_LT(
        error_of(plane_of<Float16>(*tight, transform, signal), plane_of(*roomy, transform, signal)),
        1e-3);
    EXPECT_LE(error_of(plane_of<std::uint8_t>(*tight, transform, signal),
                       plane_of<std::uint8_t>(*roomy, transform, signal)),
              1.0F / 255);
  });
}

TEST_P(Generate, AHugePlaneOfBytesIsMadeInPartsOnTheScaleOfTheWhole) {
  Rig rig(GetParam(), {.chunk_size = MiB});
  std::vector<float> signal(9000);
  signal[8998] = -1;
  signal[8999] = 4;
  Report report;
  const auto plane = plane_of<std::uint8_t>(*rig, Recurrence{}, signal, &report);
  EXPECT_GT(report.chunks, 200U);
  EXPECT_EQ(plane[8998], 51);
  EXPECT_EQ(plane[8999], 204);
  EXPECT_EQ(plane[9000UL * 8998 + 8999], 255);
}

TEST_P(Generate, BytesSpreadEachPlanesOwnRangeAndAFlatPlaneIsZero) {
  Rig rig(GetParam());
  const std::vector<float> signals{0, 1, 5, 0, 200, 1000, 7, 7, 7};
  std::vector<std::uint8_t> planes(27, 9);
  generate(*rig, Recurrence{}, input(signals, 3), planes);
  const std::vector<std::uint8_t> spread{0, 51, 255, 51, 0, 204, 255, 204, 0};
  EXPECT_TRUE(std::ranges::equal(std::span(planes).first(9), spread));
  EXPECT_TRUE(std::ranges::equal(std::span(planes).subspan(9, 9), spread));
  EXPECT_EQ(std::reduce(planes.begin() + 18, planes.end(), 0), 0);

  const Spectrogram decibels{.n_fft = 64, .hop = 16, .db = true};
  std::vector<float> expected = plane_of(*rig, decibels, signal_of(5000));
  const auto [least, greatest] = std::ranges::minmax(expected);
  EXPECT_NEAR(greatest - least, 80, 1e-4);
  for (float& value : expected) value = (value - least) / 80 * 255;
  EXPECT_LE(error_of(plane_of<std::uint8_t>(*rig, decibels, signal_of(5000)), expected),
            0.501F / 255);
}

TEST_P(Generate, Float16RoundsToNearestEvenOverItsWholeRange) {
  // Each signal is 0 and a value, whose distance is the value: every float16, and what lies
  // between. A third sample keeps the plane as a whole within the range of float16.
  std::vector<float> signals;
  std::vector<std::uint16_t> expected;
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const auto above = static_cast<std::uint16_t>(bits + 1);
    const auto low = float(Float16{bits});
    const float middle = (low + float(Float16{above})) / 2;
    for (const float value :
         {low, std::nextafter(middle, 0.0F), middle, std::nextafter(middle, 1e9F)})
      signals.insert(signals.end(), {0, value, 1});
    expected.insert(expected.end(), {bits, bits, bits % 2 == 0 ? bits : above, above});
  }
  std::vector<Float16> planes(3 * signals.size());
  generate(*Rig(GetParam()), Recurrence{}, input(signals, 3), planes);
  for (std::size_t i = 0; i < expected.size(); ++i)
    ASSERT_EQ(planes[9 * i + 1].bits, expected[i]) << signals[3 * i + 1];
}

TEST_P(Generate, AValueTooLargeForFloat16IsReportedAndNeverConsumed) {
  Rig rig(GetParam(), {.chunk_size = 1});
  std::vector<float> signals{0, 1, 0, 65519, 0, 65520, 0, 2};
  const auto checked = consume<Float16>(
      4, [](std::size_t, Items<const Float16> planes) { EXPECT_LE(float(planes[0][1]), 65504); });
  PinnedArray<Float16> pinned(16);
  EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 2", "float16"},
                      [&] { generate(*rig, Recurrence{}, input(signals, 2), checked); }));
  EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 2", "float16"},
                      [&] { generate(*rig, Recurrence{}, input(signals, 2), pinned); }));
  signals[5] = 3;
  generate(*rig, Recurrence{}, input(signals, 2), pinned);
  EXPECT_EQ(float(pinned[5]), 65504);
}

TEST_P(Generate, ABadSampleIsRefusedByItsSignalInEveryTransferMode) {
  for (const Transfer transfer : {Transfer::automatic, Transfer::registered, Transfer::zero_copy}) {
    Rig rig(GetParam(), {.transfer = transfer});
    std::vector<float> signals(30);
    std::vector<float> planes(3UL * 1025);
    for (const auto& [sample, cause] :
         {std::pair{NAN, "NaN"}, {-INFINITY, "infinite"}, {1e20F, "could overflow"}}) {
      signals[17] = sample;
      EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 1: sample 7", cause},
                          [&] { generate(*rig, Spectrogram{}, input(signals, 10), planes); }));
    }
  }
}

TEST(Parameters, ABadOneIsRefusedByName) {
  Pipeline pipeline({.backend = Backend::host});
  const std::vector<std::vector<float>> signals{signal_of(20), signal_of(10)};
  const auto refused = [&](const auto& transform, const std::vector<std::string>& parts) {
    std::vector<float> planes(7);
    return refuses(Kind::invalid_argument, parts,
                   [&] { generate(pipeline, transform, input(signals), planes); });
  };
  EXPECT_TRUE(refused(Scalogram{}, {"scales is empty"}));
  EXPECT_TRUE(refused(Scalogram{{2, -1}}, {"scale -1"}));
  EXPECT_TRUE(refused(Scalogram{{0.01}}, {"scale 0.01", "too small"}));
  EXPECT_TRUE(refused(Scalogram{{2}, "db4"}, {"db4", "mexh"}));
  EXPECT_TRUE(refused(Scalogram{{2}, "morl", 40}, {"precision"}));
  EXPECT_TRUE(refused(Spectrogram{.hop = 0}, {"hop is 0"}));
  EXPECT_TRUE(refused(Spectrogram{.power = 1, .db = true}, {"db needs"}));
  EXPECT_TRUE(refused(Spectrogram{.mels = 8}, {"sample_rate"}));
  EXPECT_TRUE(refused(Gaf{1}, {"size is 1"}));
  EXPECT_TRUE(refused(Gaf{11}, {"signal 1", "size is 11"}));
  EXPECT_TRUE(refused(Recurrence{3, 5}, {"signal 1", "dimension 3", "delay 5"}));
  EXPECT_TRUE(refused(Recurrence{.threshold = 0}, {"threshold"}));
  EXPECT_TRUE(refused(Gaf{}, {"500 elements", "holds 7"}));
  const std::vector<float> empty;
  std::vector<float> none;
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"signal 0", "empty"},
                      [&] { generate(pipeline, Recurrence{}, input(empty), none); }));
}

}  // namespace
}  // namespace planeflow::test
