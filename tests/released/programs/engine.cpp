// The names of the engine that the manual shows, from plain C++. Usage: released_engine
// FOLDER_OF_STORED_FILES

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

using Kind = pf::Error::Kind;
using Floats = std::vector<float>;
using In = pf::Items<const float>;
using Out = pf::Items<float>;

Floats counting(std::size_t count, float step = 1) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = step * static_cast<float>(i);
  return values;
}

void twice(const pf::HostChunk& /*chunk*/, In in, Out out) {
  for (std::size_t i = 0; i < in.element_count(); ++i) out.data()[i] = 2 * in.data()[i];
}

const auto add_one = [](const pf::HostChunk& /*chunk*/, Out items) {
  for (std::size_t i = 0; i < items.count(); ++i) {
    for (float& value : items[i]) value += 1;
  }
};

void every_form_of_binding_reaches_the_stage(pf::Pipeline& pipeline) {
  const Floats x = counting(600);
  const auto gives_twice = [&](const auto& in, const auto& bind_output) {
    Floats y(600);
    pipeline.run(twice, in, bind_output(y));
    return y == counting(600, 2);
  };
  CHECK(gives_twice(pf::input(x), [](Floats& y) { return pf::output(y); }));
  CHECK(gives_twice(pf::input(x, 6), [](Floats& y) { return pf::output(y, 6); }));
  CHECK(gives_twice(pf::input(x.data(), 100, 6),
                    [](Floats& y) { return pf::output(y.data(), 100, 6); }));
  CHECK(gives_twice(pf::input(std::span(x)),
                    [](Floats& y) { return pf::output(pf::Span<float>(y.data(), y.size())); }));

  Floats z(6);
  pipeline.run(add_one, pf::inout(z));
  pipeline.run(add_one, pf::inout(z, 3));
  pipeline.run(add_one, pf::inout(z.data(), 3, 2));
  pipeline.run(add_one, pf::inout(z.data(), 2, 2).stride(3, 2));
  CHECK(z == Floats{4, 4, 3, 4, 4, 3});

  std::vector<Floats> ragged{{1}, {}, {2, 3}};
  std::vector<Floats> result{{0}, {}, {0, 0}};
  pipeline.run(add_one, pf::inout(ragged));
  pipeline.run(twice, pf::input(ragged), pf::output(result));
  CHECK(result == std::vector<Floats>{{4}, {}, {6, 8}});

  std::vector<std::array<float, 3>> points{{1, 2, 3}, {4, 5, 6}};
  CHECK(pipeline.run(add_one, pf::inout(points)).items == 2);
  CHECK(points[1][2] == 7);
}

void halos_constants_and_residents_are_seen(pf::Pipeline& pipeline) {
  const auto filter = [](const pf::HostChunk& chunk, In in, pf::Span<const float> taps, Out out) {
    for (int i = 0; i < static_cast<int>(chunk.count); ++i)
      out[i][0] = taps[0] * in[i - 1][0] + taps[1] * in[i + 1][0];
  };
  const Floats x{1, 2, 3, 4, 5};
  Floats taps{1, 10};
  Floats y(5);
  pipeline.run({.max_items = 2}, filter, pf::input(x).halo(1, 1), pf::constant(taps),
               pf::output(y));
  CHECK(y == Floats{20, 31, 42, 53, 4});

  const pf::Resident<float> resident = pipeline.resident(taps);
  taps.assign(2, 0);
  y.assign(5, 0);
  pipeline.run(filter, pf::input(x).halo(1, 1), pf::Resident<float>(resident), pf::output(y));
  CHECK(y == Floats{20, 31, 42, 53, 4});
}

void callbacks_see_each_item_once(pf::Pipeline& pipeline) {
  const auto fill = [](std::size_t first, Out items) {
    for (std::size_t i = 0; i < items.count(); ++i)
      std::ranges::fill(items[i], static_cast<float>(first + i));
  };
  Floats seen;
  const auto keep = [&](std::size_t /*first*/, In items) {
    seen.insert(seen.end(), items.data(), items.data() + items.element_count());
  };
  pipeline.run({.max_items = 2}, twice, pf::produce<float>(3, 2, fill).in_order(),
               pf::consume<float>(2, keep).in_order());
  CHECK(std::exchange(seen, {}) == Floats{0, 0, 2, 2, 4, 4});

  const std::vector<std::size_t> lengths{1, 3, 2};
  pipeline.run(twice, pf::produce<float>(lengths, fill),
               pf::consume<float>(lengths, keep).in_order());
  CHECK(std::exchange(seen, {}) == Floats{0, 2, 2, 2, 4, 4});

  pipeline.run([&](const pf::HostChunk& chunk, Out out) { fill(chunk.first, out); },
               pf::consume<float>(4, 1, keep).in_order());
  CHECK(seen == counting(4));
}

void chunks_obey_the_options(pf::Pipeline& pipeline) {
  const pf::JobOptions defaults;
  CHECK(defaults.name == "job" && !defaults.max_items && defaults.multiple_of == 1);
  CHECK(defaults.scratch_bytes_per_item == 0 && !defaults.trace);
  const pf::JobOptions options{.name = "named",
                               .max_items = 8,
                               .multiple_of = 4,
                               .scratch_bytes_per_item = 16,
                               .trace = true};
  const auto stage = [](const pf::HostChunk& chunk, Out out) {
    CHECK(chunk.count == out.count() && chunk.count <= chunk.max_count && chunk.max_count <= 8);
    CHECK(chunk.first % 4 == 0 && chunk.lane < chunk.lanes && out.length(0) == 1);
    float* scratch = chunk.scratch<float>(chunk.count);
    CHECK(reinterpret_cast<std::uintptr_t>(scratch) % 256 == 0);
    int& named = chunk.state<int>("key", [] { return 5; });
    CHECK(&named == &chunk.state<int>("key", [] { return 6; }) && named == 5);
    CHECK(chunk.state<int>(1024, [] { return 7; }) == 7);
    std::iota(scratch, scratch + chunk.count, static_cast<float>(chunk.first));
    std::copy_n(scratch, chunk.count, out.data());
  };
  Floats y(50);
  const pf::Report report = pipeline.run(options, stage, pf::output(y));
  CHECK(y == counting(50) && report.name == "named" && !report.trace.empty());
}

void stages_are_made_of_functors(pf::Pipeline& pipeline) {
  const Floats x = counting(100);
  const Floats factor{3};
  Floats y(100);
  pipeline.run(pf::elementwise([](float a, pf::Span<const float> k) { return a * k[0]; }),
               pf::input(x), pf::constant(factor), pf::output(y));
  CHECK(y == counting(100, 3));
  pipeline.run(pf::elementwise([](float a, float b) { return a + b; }), pf::input(x), pf::inout(y));
  pipeline.run(pf::elementwise([](float a, float& b) { b += a; }), pf::input(x), pf::inout(y));
  CHECK(y == counting(100, 5));

  pf::Pipeline host({.backend = pf::Backend::host});
  const auto on_gpu = [](const pf::CudaChunk& chunk, Out /*items*/) {
    throw std::logic_error("the host ran the stage for GPU " + std::to_string(chunk.device));
  };
  host.run(pf::overload(on_gpu, add_one), pf::inout(y));
  CHECK(host.backend() == pf::Backend::host && y[1] == 6);
}

void jobs_run_by_themselves(pf::Pipeline& pipeline) {
  Floats x(100);
  Floats y(100);
  pf::Job job = pipeline.submit(add_one, pf::inout(x));
  while (!job.ready()) std::this_thread::yield();
  CHECK(job.progress() == 1 && job.wait().items == 100 && job.wait().items == 100 && x[99] == 1);
  job = pipeline.submit({.name = "second"}, add_one, pf::inout(y));
  CHECK(pf::Job(std::move(job)).wait().name == "second" && y[99] == 1);

  std::atomic<bool> cancelled = false;
  Floats many(100'000);
  pf::Job held = pipeline.submit(
      {.max_items = 1},
      [&](const pf::HostChunk& /*chunk*/, Out /*items*/) {
        while (!cancelled) std::this_thread::yield();
      },
      pf::inout(many));
  held.cancel();
  cancelled = true;
  CHECK(throws(Kind::cancelled, [&] { held.wait(); }));
}

void errors_have_their_kinds(pf::Pipeline& pipeline) {
  Floats x(4);
  Floats y(5);
  CHECK(throws(Kind::invalid_argument, [&] { pipeline.run(twice, pf::input(x), pf::output(y)); }));
  CHECK(throws(Kind::invalid_argument, [&] { pipeline.run(twice, pf::input(x), pf::output(x)); }));
  CHECK(throws(Kind::invalid_config, [] { pf::Pipeline none(pf::Config{.streams = 0}); }));
  int own = 0;
  try {
    pipeline.run([](const pf::HostChunk& /*chunk*/, Out /*items*/) { throw 42; }, pf::inout(x));
  } catch (int thrown) {
    own = thrown;
  }
  CHECK(own == 42);
}

template <class Array>
void an_array_is_a_movable_range(pf::Pipeline& pipeline) {
  static_assert(std::is_same_v<typename Array::value_type, float>);
  const Floats x = counting(100);
  Array first(100);
  pipeline.run(twice, pf::input(x), pf::output(first));
  Array second;
  CHECK(second.empty());
  second = std::move(first);
  const Array third(std::move(second));
  CHECK(third.size() == 100 && third[7] == 14 && third.data() == third.begin());
  CHECK(Floats(third.begin(), third.end()) == counting(100, 2));
}

void views_and_registrations_leave_the_values(pf::Pipeline& pipeline) {
  Floats x = counting(3);
  Floats y(3);
  pf::Registration held;
  held = pf::Registration(x);
  const pf::Registration by_pointer(y.data(), y.size());
  pipeline.run(
      [](const pf::HostChunk& chunk, In in, Out out) {
        const In read_only = out;
        CHECK(read_only.data() == out.data());
        twice(chunk, in, out);
      },
      pf::input(x), pf::output(y));
  const pf::Span<const float> span = pf::Span<float>(y.data(), y.size());
  const std::span<const float> standard = span;
  CHECK(standard[2] == 4 && span.size() == 3 && span.end() - span.data() == 3 && !span.empty());
  CHECK(pf::Span<int>().empty() && In().count() == 0);

  static_assert(sizeof(pf::Float16) == 2 && std::is_trivially_copyable_v<pf::Float16>);
  CHECK(float(pf::Float16{0x3c00}) == 1 && float(pf::Float16{.bits = 0xc100}) == -2.5F);
}

template <class T>
void npy_files_hold(pf::Pipeline& pipeline, T value, double as_double) {
  const TemporaryFolder folder;
  pipeline.run(pf::elementwise([=](T& out) { out = value; }),
               pf::npy_output<T>(folder / "a.npy", {3, 2, 4}));
  std::vector<double> wide(24);
  pipeline.run(pf::elementwise([](double in) { return in; }),
               pf::npy_input<double>(folder / "a.npy"), pf::output(wide, 8));
  CHECK(wide == std::vector<double>(24, as_double));
  const auto look = [&](const pf::HostChunk& /*chunk*/, pf::Items<const T> in) {
    CHECK(in.length(0) == 8 && static_cast<float>(in[0][7]) == static_cast<float>(value));
  };
  CHECK(pipeline.run(look, pf::npy_input<T>(folder / "a.npy")).items == 3);
  CHECK(throws(Kind::io, [&] { pipeline.run(look, pf::npy_input<T>(folder / "absent.npy")); }));
  std::ofstream(folder / "bad.npy") << "This is not an array, whatever its name says.";
  CHECK(throws(Kind::invalid_data,
               [&] { pipeline.run(look, pf::npy_input<T>(folder / "bad.npy")); }));
}

void configs_keep_their_fields_and_files(const std::filesystem::path& stored) {
  const pf::Config::Bytes mib = 1U << 20U;
  const pf::Config designated{.backend = pf::Backend::host,
                              .devices = {0, 1},
                              .streams = 3,
                              .chunk_size = 16 * mib,
                              .pinned_budget = 64'000'000,
                              .device_budget = 4096 * mib,
                              .host_threads = 5,
                              .transfer = pf::Transfer::zero_copy,
                              .profile = true};
  CHECK(pf::Config::load(stored / "written.toml") == designated);
  CHECK(pf::Config::load(stored / "saved.toml") == designated);
  CHECK(pf::Config::load(stored / "tuned.toml").host_threads.has_value());
  const pf::Config example = pf::Config::load(stored / "example.toml");
  CHECK(example.backend == pf::Backend::automatic && example.transfer == pf::Transfer::automatic);
  CHECK(example.devices.empty() && !example.chunk_size && !example.device_budget);
  CHECK(example.streams == 2 && example.pinned_budget == 256 * mib && !example.host_threads);
  CHECK(pf::Config::load(stored / "saved-defaults.toml") == example);

  const TemporaryFolder folder;
  for (const pf::Config& config :
       {designated, pf::Config(), pf::Config{.transfer = pf::Transfer::staged},
        pf::Config{.backend = pf::Backend::cuda,
                   .devices = {pf::Config::all_devices},
                   .transfer = pf::Transfer::registered}}) {
    config.save(folder / "c.toml");
    CHECK(pf::Config::load(folder / "c.toml") == config);
  }
  std::ofstream(folder / "c.toml") << "no_such_key = 1\n";
  CHECK(throws(Kind::invalid_config, [&] { pf::Config::load(folder / "c.toml"); }));
}

void a_report_describes_its_job() {
  pf::Pipeline first(pf::Config{.backend = pf::Backend::host, .host_threads = 2, .profile = true});
  pf::Pipeline pipeline(std::move(first));
  CHECK(pipeline.config().host_threads == 2U);
  const Floats x = counting(600);
  Floats y(600);
  const pf::Report report =
      pipeline.run({.name = "doubling", .trace = true}, twice, pf::input(x, 6), pf::output(y, 6));
  CHECK(report.backend == pf::Backend::host && !report.backend_reason.empty());
  CHECK(report.modes.size() == 2 && report.items == 100 && report.chunks > 0 && report.lanes > 0);
  CHECK(report.input_bytes == 2400 && report.output_bytes == 2400 && report.chunk_bytes > 0);
  CHECK(report.host_threads > 0 && report.wall_seconds > 0 && report.kernel->bytes == 4800);
  CHECK(!report.upload && !report.download && !report.overlap && !report.peak_device_bytes);
  for (const std::string& text : {report.text(), report.json(), report.trace_json()})
    CHECK(text.find("doubling") != std::string::npos);
}

void the_tuner_runs_the_job_and_returns_a_config() {
  const Floats x = counting(1000);
  Floats y(1000);
  const auto job = [&](pf::Pipeline& pipeline) {
    pipeline.run(twice, pf::input(x), pf::output(y));
  };
  const pf::Config given{.backend = pf::Backend::host};
  std::vector<pf::Trial> trials;
  const pf::Config best = pf::tune(given, job, std::chrono::milliseconds(200),
                                   [&](const pf::Trial& trial) { trials.push_back(trial); });
  CHECK(best.backend == pf::Backend::host && y == counting(1000, 2) && !trials.empty());
  CHECK(pf::tune(given, job, std::chrono::duration<double>(0.01)).backend == pf::Backend::host);
  static_assert(std::is_same_v<decltype(pf::tune(given, job)), pf::Config>);
  CHECK(trials[0].seconds > 0 && trials[0].config.backend == pf::Backend::host);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  pf::Pipeline pipeline;
  every_form_of_binding_reaches_the_stage(pipeline);
  halos_constants_and_residents_are_seen(pipeline);
  callbacks_see_each_item_once(pipeline);
  chunks_obey_the_options(pipeline);
  stages_are_made_of_functors(pipeline);
  jobs_run_by_themselves(pipeline);
  errors_have_their_kinds(pipeline);
  pipeline = pf::Pipeline();
  an_array_is_a_movable_range<pf::HostArray<float>>(pipeline);
  an_array_is_a_movable_range<pf::PinnedArray<float>>(pipeline);
  views_and_registrations_leave_the_values(pipeline);
  npy_files_hold<float>(pipeline, 1.5F, 1.5);
  npy_files_hold<std::int16_t>(pipeline, -7, -7);
  npy_files_hold<pf::Float16>(pipeline, {0x4000}, 2);
  configs_keep_their_fields_and_files(argv[1]);
  a_report_describes_its_job();
  the_tuner_runs_the_job_and_returns_a_config();
}
