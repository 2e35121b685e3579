// The main job and the other transforms on a GPU.

#include <planeflow/gaf.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/spectrogram.hpp>

#include "cases.hpp"
#include "planes.hpp"

namespace bench {
namespace {

pf::Config on_gpu(const Suite& suite) { return suite.config_for(pf::Backend::cuda); }

void main_memory(Suite& suite, PlaneJob& job, std::span<float> planes) {
  const auto measure = [&](const std::string& name, std::size_t signals) {
    if (!suite.wants(name)) return;
    double pinned = 0;
    const std::size_t growth = peak_growth([&] {
      pf::Pipeline pipeline(on_gpu(suite));
      const pf::Report report = job.run(pipeline, planes.first(signals * job.plane_size()));
      pinned = double(report.peak_pinned_bytes.value_or(0)) / MiB;
    });
    suite.figure(name + ", MiB pinned", pinned);
    suite.figure(name + ", MiB of other host memory", double(growth) / MiB - pinned);
  };
  measure("scalogram: memory", job.count);
  measure("scalogram: memory of a tenth", std::max<std::size_t>(job.count / 10, 1));
}

std::vector<PlaneJob> other_jobs(const Suite& suite) {
  std::vector<PlaneJob> jobs;
  jobs.emplace_back("spectrogram", pf::Spectrogram{}, suite.scaled(2000), 262'144);
  jobs.emplace_back("mel", pf::Spectrogram{.mels = 128, .sample_rate = 22'050},
                    suite.scaled(15'400), 262'144);
  jobs.emplace_back("gaf", pf::Gaf{}, suite.scaled(1000), 1024);
  jobs.emplace_back("recurrence", pf::Recurrence{}, suite.scaled(1000), 1024);
  return jobs;
}

}  // namespace

void main_case(Suite& suite) {
  PlaneJob job = main_job(suite);

  {
    pf::HostArray<float> planes(job.size());
    const std::span all(planes);
    const std::span halves(reinterpret_cast<pf::Float16*>(planes.data()), planes.size());
    pf::Pipeline pipeline(on_gpu(suite));
    pf::Pipeline silent(on_gpu(suite));
    const auto times = suite.time_in_turn(
        {{"scalogram: reused", job.into_reused(pipeline, planes)},
         {"scalogram: reused, with no step timed",
          job.into_reused(silent, planes, {.time_steps = false})},
         {"scalogram: reused, traced",
          [&] {
            return job.checked(all, [&] {
              require(!job.run(pipeline, all, {.trace = true}).trace_json().empty(), "the trace");
            });
          }},
         {"scalogram: reused, float16",
          [&] { return job.checked(halves, [&] { job.run(pipeline, halves); }); }},
         {"scalogram: the download alone", link_alone(Direction::down, job.bytes())}},
        job.bytes(), 11);
    suite.figure("main job into reused memory, share of the download rate", times[4] / times[0]);
    suite.figure("main job, % for the report and NVTX", 100 * (times[0] / times[1] - 1));
    suite.figure("main job, % for a trace", 100 * (times[2] / times[0] - 1));
    suite.figure("main job as float16, times faster", times[0] / times[3]);
    suite.attempt("scalogram: memory", [&] { main_memory(suite, job, all); });
    pf::Pipeline host(suite.config_for(pf::Backend::host));
    suite.time_warm("scalogram: host back end, all cores", job.bytes(),
                    job.into_reused(host, planes));
  }
  const auto touch = [&] {
    pf::HostArray<float> planes;
    return seconds_of([&] { planes = touched_array(job.size()); });
  };
  const auto fresh = suite.time_in_turn({{"scalogram: fresh", job.into_fresh(on_gpu(suite))},
                                         {"scalogram: first touch alone", touch}},
                                        job.bytes(), 9);
  suite.figure("main job into fresh memory, share of the first-touch rate", fresh[1] / fresh[0]);
  suite.time("scalogram: filter tables and FFT plans", 0, [&] {
    pf::Pipeline pipeline(on_gpu(suite));
    const double first = seconds_of([&] { job.warm(pipeline); });
    return first - seconds_of([&] { job.warm(pipeline); });
  });
  suite.time("scalogram: a whole cold process", job.bytes(), [&] {
    return seconds_of([&] {
      run_program(
          {own_folder() / "planeflow-bench", "--cold", "--scale", std::to_string(suite.scale)});
    });
  });
}

void main_python_rivals(Suite& suite) {
  PlaneJob job = main_job(suite);
  const double fresh = suite.time("scalogram: fresh", job.bytes(), job.into_fresh(on_gpu(suite)));
  suite.figure("main job, times faster than a CuPy loop",
               job.time_rival(suite, "gpu_rivals.py", "cupy") / fresh);
  suite.figure("main job, times faster than PyTorch staged by hand",
               job.time_rival(suite, "gpu_rivals.py", "torch") / fresh);
}

void transforms(Suite& suite) {
  for (PlaneJob& job : other_jobs(suite)) {
    pf::HostArray<float> planes(job.size());
    pf::Pipeline pipeline(on_gpu(suite));
    std::vector<Contender> contenders{{job.name + ": reused", job.into_reused(pipeline, planes)}};
    const bool two_way = job.length * 10 >= job.plane_size();
    const auto empty_kernel = [&] {
      pipeline.run([](const pf::CudaChunk&, pf::Items<const float>, pf::Items<float>) {},
                   pf::input(job.signals, job.length), pf::output(planes, job.plane_size()));
    };
    contenders.push_back(two_way ? Contender{job.name + ": an empty kernel",
                                             [&] { return seconds_of(empty_kernel); }}
                                 : Contender{job.name + ": the download alone",
                                             link_alone(Direction::down, job.bytes())});
    const auto times = suite.time_in_turn(contenders, job.bytes(), 7);

    suite.figure(job.name + " into reused memory, share of " +
                     (two_way ? "an empty kernel's rate" : "the download rate"),
                 times[1] / times[0]);
    pf::Pipeline host(suite.config_for(pf::Backend::host));
    suite.time_warm(job.name + ": host back end, all cores", job.bytes(),
                    job.into_reused(host, planes));
  }
}

void transform_rivals(Suite& suite) {
  for (PlaneJob& job : other_jobs(suite)) {
    if (job.chain.name() != "spectrogram") continue;
    const double fresh =
        suite.time(job.name + ": fresh", job.bytes(), job.into_fresh(on_gpu(suite)));
    suite.figure(job.name + ", fresh, times faster than PyTorch staged by hand",
                 job.time_rival(suite, "gpu_rivals.py", "torch") / fresh);
  }
}

}  // namespace bench
