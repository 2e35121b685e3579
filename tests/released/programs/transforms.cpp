// The names of the transforms that the manual shows. Usage: released_transforms
// FOLDER_OF_STORED_FILES

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <planeflow/gaf.hpp>
#include <planeflow/generate.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>

#include "check.hpp"
#include "configs.hpp"

namespace {

namespace fs = std::filesystem;
using Floats = std::vector<float>;
using Kind = pf::Error::Kind;

/// The values of a file of five items.
Floats load(const fs::path& path) {
  Floats values;
  std::vector<Floats> items(5);
  pf::Pipeline({.backend = pf::Backend::host})
      .run(
          [&](const pf::HostChunk& chunk, pf::Items<const float> in) {
            for (std::size_t i = 0; i < chunk.count; ++i)
              items.at(chunk.first + i).assign(in[i].begin(), in[i].end());
          },
          pf::npy_input<float>(path));
  for (const Floats& item : items) values.insert(values.end(), item.begin(), item.end());
  return values;
}

bool near(std::span<const float> got, const Floats& expected, float share_of_peak = 3e-5F) {
  float peak = 1;
  for (const float value : expected) peak = std::max(peak, std::abs(value));
  return std::ranges::equal(
      got, expected, [&](float a, float b) { return std::abs(a - b) <= share_of_peak * peak; });
}

void parameters_give_the_stored_planes(pf::Pipeline& pipeline, const fs::path& stored) {
  const Floats signals = load(stored / "../inputs/rows.npy");
  const auto gives = [&](const std::string& name, const pf::Chain& transform, float share = 3e-5F) {
    pf::HostArray<float> planes(5 * transform.shape(24).size());
    pf::generate(pipeline, transform, pf::input(signals, 24), planes);
    return near(planes, load(stored / "planes" / (name + ".npy")), share);
  };
  CHECK(gives("scalogram", pf::Scalogram{{2, 4.5, 8}}));
  const std::vector<double> scales = pf::geometric(1, 9, 3);
  CHECK(gives("scalogram-flags", pf::Scalogram{scales, "mexh", 10}));
  CHECK(gives("scalogram-flags",
              pf::Scalogram{.scales = scales, .wavelet = "mexh", .precision = 10}));
  CHECK(gives("spectrogram-magnitude", pf::Spectrogram{8, 6, 1}));
  CHECK(gives("mels-db", pf::Spectrogram{16, 8, 2, 3, 8000.0, true}, 1e-3F));
  CHECK(gives("mels-db",
              pf::Spectrogram{
                  .n_fft = 16, .hop = 8, .power = 2, .mels = 3, .sample_rate = 8000, .db = true},
              1e-3F));
  CHECK(gives("gaf-difference", pf::Gaf{7, pf::Gaf::Method::difference}));
  CHECK(gives("gaf-spelt-out", pf::Gaf{.size = 6, .method = pf::Gaf::Method::summation}));
  CHECK(gives("recurrence-threshold", pf::Recurrence{3, 8, 1.25}));
  CHECK(
      gives("recurrence-threshold", pf::Recurrence{.dimension = 3, .delay = 8, .threshold = 1.25}));
}

void planes_take_every_form_and_type(pf::Pipeline& pipeline) {
  const pf::Recurrence plot;
  const Floats one{0, 1, 5};
  const Floats expected{0, 1, 5, 1, 0, 4, 5, 4, 0};
  Floats plane(9);
  const pf::Report report = pf::generate(pipeline, {.name = "plot", .max_items = 1, .trace = true},
                                         plot, pf::input(one), pf::output(plane, 9));
  CHECK(plane == expected && report.name == "plot" && !report.trace.empty());

  std::vector<pf::Float16> halves(9);
  pf::generate(pipeline, plot, pf::input(one.data(), 1, 3), halves);
  CHECK(std::ranges::equal(halves, expected, {}, [](pf::Float16 half) { return float(half); }));
  std::vector<std::uint8_t> bytes(9);
  pf::generate(pipeline, plot, pf::input(one, 3), std::span(bytes));
  CHECK(bytes == std::vector<std::uint8_t>{0, 51, 255, 51, 0, 204, 255, 204, 0});

  const std::vector<Floats> ragged{one, {1, 3}};
  std::vector<Floats> planes{Floats(9), Floats(4)};
  pf::generate(pipeline, plot, pf::input(ragged), planes);
  CHECK(planes[0] == expected && planes[1] == Floats{0, 2, 2, 0});

  Floats seen;
  const auto fill = [&](std::size_t /*first*/, pf::Items<float> in) {
    std::ranges::copy(one, in.data());
  };
  const auto keep = [&](std::size_t /*first*/, pf::Items<const float> out) {
    seen.assign(out[0].begin(), out[0].end());
  };
  pf::generate(pipeline, plot, pf::produce<float>(1, 3, fill), pf::consume<float>(9, keep));
  CHECK(seen == expected);
}

void files_go_to_files(pf::Pipeline& pipeline, const fs::path& stored) {
  const TemporaryFolder folder;
  pf::generate(pipeline, pf::Gaf{6}, pf::npy_input<float>(stored / "../inputs/rows.npy"),
               pf::npy_output<float>(folder / "out.npy", {5, 6, 6}));
  CHECK(near(load(folder / "out.npy"), load(stored / "planes/gaf-spelt-out.npy")));
}

void bad_parameters_and_samples_have_their_kinds(pf::Pipeline& pipeline) {
  Floats signal{0, 1e6F};
  Floats plane(4);
  const auto into = [&](const auto& transform, auto& planes) {
    return [&, transform] { pf::generate(pipeline, transform, pf::input(signal), planes); };
  };
  CHECK(throws(Kind::invalid_argument, into(pf::Scalogram{{1, 2}, "no such wavelet"}, plane)));
  CHECK(throws(Kind::invalid_argument, into(pf::Recurrence{.dimension = 0}, plane)));
  Floats too_small(3);
  CHECK(throws(Kind::invalid_argument, into(pf::Recurrence(), too_small)));
  std::vector<pf::Float16> halves(4);
  CHECK(throws(Kind::invalid_data, into(pf::Recurrence(), halves)));
  signal[1] = std::numeric_limits<float>::quiet_NaN();
  CHECK(throws(Kind::invalid_data, into(pf::Gaf(), plane)));
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  for (const pf::Config& config : configs_of_this_machine()) {
    pf::Pipeline pipeline(config);
    parameters_give_the_stored_planes(pipeline, argv[1]);
    planes_take_every_form_and_type(pipeline);
    files_go_to_files(pipeline, argv[1]);
    bad_parameters_and_samples_have_their_kinds(pipeline);
  }
}
