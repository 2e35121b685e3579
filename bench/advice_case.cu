// For each kind of advice that a report gives: a job that gets it, and the same job with the advice
// followed.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <fstream>

#include "cases.hpp"
#include "plain_cuda.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

/// Following advice has to make a job so many times as fast.
constexpr double least_gain = 1.05;
constexpr std::size_t long_row = 65'536;

/// Runs and checks a job once, keeps its report, and returns its time.
using ReportedTrial = std::function<double(pf::Pipeline&, pf::Report&)>;

struct Variant {
  pf::Config config;
  ReportedTrial trial;
};

ReportedTrial trial_of(Vectors& vectors, const Vectors::Kernel& kernel) {
  return [&vectors, kernel](pf::Pipeline& pipeline, pf::Report& report) {
    return vectors.checked([&] { report = kernel.run(pipeline); }, kernel.expected);
  };
}

/// Times both, and fails unless the first mostly gets advice with these words, and that pays.
void weigh_advice(Suite& suite, const std::string& name, std::size_t bytes,
                  const std::string& words, const Variant& before, const Variant& after) {
  const std::string row = "advice, " + name;
  if (!suite.wants(row + ": before")) return;
  suite.attempt(row, [&] {
    pf::Pipeline first(before.config);
    pf::Pipeline second(after.config);
    std::vector<pf::Report> reports;
    pf::Report later;
    const auto times = suite.time_in_turn(
        {{row + ": before", [&] { return before.trial(first, reports.emplace_back()); }},
         {row + ": followed", [&] { return after.trial(second, later); }}},
        bytes, suite.runs);
    const double gain = suite.figure(row + ", times as fast", times[0] / times[1]);
    std::fputs((reports.back().text() + later.text()).c_str(), stdout);
    const auto has_words = [&](const pf::Report& report) {
      return report.advice.find(words) != std::string::npos;
    };
    if (2 * std::count_if(reports.begin(), reports.end(), has_words) <= std::ssize(reports)) {
      throw std::runtime_error("the job gets other advice");
    }
    if (gain < least_gain) throw std::runtime_error("the advice does not pay");
  });
}

/// A thread for each row, in which each value waits for the one before. It adds 32.
__global__ void run_along_rows(pf::Items<const float> in, pf::Items<float> out, float one) {
  const std::size_t row = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= in.count()) return;
  float state = 0;
  for (std::size_t i = 0; i < long_row; ++i) {
    state = state * (one - 1) + in[row][i];
    for (int round = 0; round < 32; ++round) state = state * one + one;
    out[row][i] = state;
  }
}

Vectors::Kernel thread_for_each_row(Vectors& vectors) {
  const auto stage = [](const pf::CudaChunk& chunk, pf::Items<const float> in,
                        pf::Items<float> out) {
    run_along_rows<<<chunk.count / 32 + 1, 32, 0, chunk.stream>>>(in, out, 1);
  };
  return {[&vectors, stage](pf::Pipeline& pipeline) {
            return pipeline.run(stage, pf::input(vectors.x, long_row),
                                pf::output(vectors.y, long_row));
          },
          [&vectors](std::size_t i) { return vectors.x[i] + 32; }};
}

struct AsFloat {
  template <class T>
  PLANEFLOW_HOST_DEVICE float operator()(T value) const {
    return float(value);
  }
};

/// Uploads `values`, which equal x, and leaves them on the GPU as floats.
template <class T>
ReportedTrial upload_of(std::span<const T> values, Vectors& vectors, float* on_device) {
  return [values, &vectors, on_device](pf::Pipeline& pipeline, pf::Report& report) {
    cuda(cudaMemset(on_device, 0, vectors.bytes()));
    cuda(cudaDeviceSynchronize());
    double seconds = 0;
    const auto run_and_fetch = [&] {
      seconds = seconds_of([&] {
        report = pipeline.run(pf::elementwise(AsFloat()), pf::input(values),
                              pf::output(on_device, values.size(), 1));
      });
      cuda(cudaMemcpy(vectors.y.data(), on_device, vectors.bytes(), cudaMemcpyDefault));
    };
    vectors.checked(run_and_fetch, [&](std::size_t i) { return vectors.x[i]; });
    return seconds;
  };
}

/// From the GPU into memory that `lend` gives inside the clock. The GPU has x.
ReportedTrial download_into(const std::function<pf::HostArray<float>()>& lend, Vectors& vectors,
                            const float* on_device) {
  return [lend, &vectors, on_device](pf::Pipeline& pipeline, pf::Report& report) {
    pf::HostArray<float> result;
    const double seconds = seconds_of([&] {
      result = lend();
      report = pipeline.run(pf::elementwise(AsFloat()), pf::input(on_device, result.size(), 1),
                            pf::output(result));
    });
    for (std::size_t i = 0; i < result.size(); i += 40'009)
      require(result[i] == vectors.x[i], "a new output");
    return seconds;
  };
}

/// A thread for each element of the result.
__global__ void fold_largest(pf::Items<const float> in, std::size_t first,
                             pf::Span<float> largest) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (std::size_t i = thread; i < in.count(); i += largest.size()) {
    float& own = largest[(first + i) % largest.size()];
    own = fmaxf(own, in.data()[i]);
  }
}

/// Cuts x into 16 rows, and puts each column's largest value at the start of y.
template <class Combine>
ReportedTrial maxima_by(Combine combine, Vectors& vectors) {
  return [combine, &vectors](pf::Pipeline& pipeline, pf::Report& report) {
    const std::span<float> result(vectors.y.data(), vectors.y.size() / 16);
    const auto stage = [](const pf::CudaChunk& chunk, pf::Items<const float> in,
                          pf::Span<float> part) {
      fold_largest<<<part.size() / 256, 256, 0, chunk.stream>>>(in, chunk.first, part);
    };
    const auto run = [&] {
      report = pipeline.run(stage, pf::input(vectors.x), pf::accumulate(result, 0, combine));
    };
    return checked_sample(result, Vectors::spoilt, run, [&](std::size_t i) {
      float largest = 0;
      for (; i < vectors.x.size(); i += result.size()) largest = std::max(largest, vectors.x[i]);
      return largest;
    });
  };
}

/// Maps a file that holds x, after dropping it from the page cache if it is to be cold.
ReportedTrial from_mapped_file(const std::filesystem::path& path, bool cold, Vectors& vectors,
                               float* on_device) {
  return [=, &vectors](pf::Pipeline& pipeline, pf::Report& report) {
    const int file = open(path.c_str(), O_RDONLY);
    if (cold) fsync(file);
    if (cold) posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    const std::size_t bytes = vectors.bytes();
    void* data = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    if (data == MAP_FAILED) throw std::runtime_error("cannot map " + path.string());
    const std::shared_ptr<void> mapping(data, [bytes](void* start) { munmap(start, bytes); });
    const std::span values(static_cast<const float*>(data), vectors.x.size());
    return upload_of(values, vectors, on_device)(pipeline, report);
  };
}

/// No advice helps a job on a file that is not cached, so the report must give none.
void check_mapped_file(Suite& suite, const pf::Config& config, Vectors& vectors, float* on_device) {
  const std::string row = "advice, a mapped file that is not cached";
  if (!suite.wants(row)) return;
  const std::filesystem::path path = suite.folder / "mapped";
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(vectors.x.data()), std::streamsize(vectors.bytes()));
  pf::Pipeline pipeline(config);
  pf::Report cold;
  pf::Report warm;
  const auto time = [&](const std::string& name, bool is_cold, pf::Report& report) {
    const double seconds = from_mapped_file(path, is_cold, vectors, on_device)(pipeline, report);
    std::fputs(report.text().c_str(), stdout);
    return suite.record(name, vectors.bytes(), {seconds});
  };
  suite.attempt(row, [&] {
    time(row + ": just written", false, warm);
    const double cold_seconds = time(row, true, cold);
    const double slowdown = cold_seconds / time(row + ": once it is", false, warm);
    if (slowdown > 2 && cold.host_memory_bound) throw std::runtime_error("memory gets the blame");
  });
  std::filesystem::remove(path);
}

}  // namespace

void advice(Suite& suite) {
  const std::size_t size = suite.scaled(4096) * long_row;
  Vectors pinned(size, true);
  Vectors pageable(size, false);
  const std::size_t bytes = pinned.bytes();
  const pf::Config usual = suite.config_for(pf::Backend::cuda);
  const auto with = [&usual](const char* key, const char* value) {
    pf::Config config = usual;
    config.set(key, value);
    return config;
  };
  const auto weigh = [&](const char* name, const char* words, const Variant& before,
                         const Variant& after) {
    weigh_advice(suite, name, bytes, words, before, after);
  };

  const ReportedTrial light = trial_of(pinned, pinned.light());
  weigh("larger chunks", "raise chunk_size", {with("chunk_size", "128 KiB"), light},
        {usual, light});
  weigh("smaller chunks", "chunk_size to auto", {with("chunk_size", "1 GiB"), light},
        {usual, light});
  const ReportedTrial rows = trial_of(pinned, thread_for_each_row(pinned));
  weigh("more items in a chunk", "raise chunk_size", {usual, rows},
        {with("chunk_size", "512 MiB"), rows});

  weigh("a second stream", "streams to auto", {with("streams", "1"), light}, {usual, light});
  const double link = link_alone(Direction::both, bytes)();
  const ReportedTrial balanced = trial_of(pinned, pinned.heavy(pinned.calibrate(link).first));
  weigh("a third stream", "streams to auto", {with("streams", "2"), balanced}, {usual, balanced});

  const ReportedTrial staged = trial_of(pageable, pageable.light());
  weigh("pinned memory", "pinned memory", {usual, staged}, {usual, light});
  const pf::Config registered = with("transfer", "registered");
  weigh("a registration", "Registration", {registered, staged}, {registered, light});
  weigh("more threads", "host_threads to auto", {with("host_threads", "2"), staged},
        {usual, staged});

  const pf::Config limited = with("chunk_size", "32 MiB");
  weigh("a combine for the GPU", "__host__ __device__",
        {limited, maxima_by([](float a, float b) { return a > b ? a : b; }, pinned)},
        {limited,
         maxima_by([] __host__ __device__(float a, float b) { return a > b ? a : b; }, pinned)});

  const auto on_device = device_array<float>(size);
  weigh("a pinned input", "pinned memory",
        {usual, upload_of<float>(pageable.x, pinned, on_device.get())},
        {usual, upload_of<float>(pinned.x, pinned, on_device.get())});
  pf::PinnedArray<std::int16_t> narrow(size);
  std::ranges::copy(pinned.x, narrow.begin());
  weigh("fewer bytes", "fewer bytes", {usual, upload_of<float>(pinned.x, pinned, on_device.get())},
        {usual, upload_of<std::int16_t>(narrow, pinned, on_device.get())});

  cuda(cudaMemcpy(on_device.get(), pinned.x.data(), bytes, cudaMemcpyDefault));
  pf::HostPool pool(bytes);
  weigh("a pool", "HostPool",
        {usual, download_into([&] { return pf::HostArray<float>(size); }, pinned, on_device.get())},
        {usual, download_into([&] { return pool.lend<float>(size); }, pinned, on_device.get())});

  check_mapped_file(suite, usual, pinned, on_device.get());
}

}  // namespace bench
