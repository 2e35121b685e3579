// The transforms' kernels alone: signals and planes both stay in the GPU's memory.

#include <vector>

#include <planeflow/ambiguity.hpp>
#include <planeflow/cwt.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/wigner.hpp>

#include "cases.hpp"
#include "plain_cuda.hpp"
#include "planes.hpp"

namespace bench {
namespace {

void on_device(Suite& suite, const std::string& name, const pf::Chain& chain, std::size_t count,
               std::size_t length, const std::string& rival,
               const std::string& script = "kernel_rivals.py") {
  const std::string ours = name + ": planeflow";
  const std::string floor = name + ": one pass over its memory";
  if (!suite.wants(ours)) return;
  PlaneJob job(name, chain, suite.scaled(count), length);
  {
    const auto signals = device_array<float>(job.signals.size());
    const auto planes = device_array<float>(job.size());
    const std::size_t signal_bytes = job.signals.size() * sizeof(float);
    cuda(cudaMemcpy(signals.get(), job.signals.data(), signal_bytes, cudaMemcpyHostToDevice));
    const auto spoil = [&] {
      cuda(cudaMemset(planes.get(), 0xff, job.bytes()));
      cuda(cudaDeviceSynchronize());
    };
    pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
    suite.time_warm(ours, job.bytes(), [&] {
      spoil();
      const double seconds = seconds_of(
          [&] { job.run(pipeline, std::span(planes.get(), job.size()), {}, signals.get()); });
      std::vector<float> sample((job.size() - 1) / PlaneJob::stride + 1);
      cuda(cudaMemcpy2D(sample.data(), sizeof(float), planes.get(),
                        PlaneJob::stride * sizeof(float), sizeof(float), sample.size(),
                        cudaMemcpyDeviceToHost));
      job.check_sample(std::span(sample));
      return seconds;
    });
    // Reading is no slower than writing, so filling both stands for the least traffic.
    suite.time_warm(floor, job.bytes() + signal_bytes, [&] {
      return seconds_of([&] {
        cuda(cudaMemset(signals.get(), 0, signal_bytes));
        spoil();
      });
    });
  }
  suite.figure(name + ", share of the memory's rate", suite[floor] / suite[ours]);
  suite.figure(name + ", times faster than " + rival,
               job.time_rival(suite, script, rival) / suite[ours]);
}

}  // namespace

void heavy_planes(Suite& suite) {
  on_device(suite, "synchrosqueeze kernels", squeezed_main_job(), 200, 65'536, "ssqueezepy",
            "squeeze_rival.py");
  on_device(suite, "wigner kernels", pf::Wigner{}, 200, 4096, "torch");
  on_device(suite, "ambiguity kernels", pf::Ambiguity{}, 200, 4096, "torch");
}

void kernels(Suite& suite) {
  on_device(suite, "scalogram kernels",
            pf::Scalogram{.scales = pf::geometric(2, 2048, 206), .precision = 12}, 200, 65'536,
            "torch");
  on_device(suite, "cwt kernels", pf::Cwt{.frequencies = pf::geometric(1.0 / 2048, 0.5, 206)}, 200,
            65'536, "torch");
  on_device(suite, "mel kernels", pf::Spectrogram{.mels = 128, .sample_rate = 22'050}, 2000,
            262'144, "torchaudio");
  on_device(suite, "whisper kernels", whisper_of_whole_clips(), 1000, whisper_clip, "torch");
}

}  // namespace bench
