// The host back end against the Python libraries, and whole commands.

#include <numbers>
#include <vector>

#include <planeflow/cwt.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/mtf.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/spectrogram.hpp>

#include "cases.hpp"
#include "planes.hpp"

namespace bench {
namespace {

void against_library(Suite& suite, PlaneJob job, const std::string& library,
                     const std::string& script = "host_rivals.py") {
  const double ours = suite.time(job.name + ": host back end, 2 threads", job.bytes(),
                                 job.into_fresh({.backend = pf::Backend::host, .host_threads = 2}));
  suite.figure(job.name + " on 2 cores, times faster than " + library,
               job.time_rival(suite, script, library) / ours);
}

/// The main job's scales as periods, with the one kind of wavelet that fCWT has.
pf::Cwt morlet_cwt() {
  std::vector<double> frequencies = pf::geometric(2, 2048, 206);
  for (double& each : frequencies) each = 1 / each;
  return {.frequencies = frequencies,
          .wavelet = pf::Cwt::Wavelet::morlet,
          .cycles = 2 * std::numbers::pi};
}

void run_commands(Suite& suite, const std::string& name,
                  const std::string& script = "commands.py") {
  if (!suite.wants(name)) return;
  suite.run_python(script, {name, own_folder() / "planeflow", std::to_string(suite.scale)});
}

}  // namespace

void host_libraries(Suite& suite) {
  against_library(suite, main_job(suite, 8), "pywt");
  against_library(suite, {"cwt", morlet_cwt(), suite.scaled(8), 65'536}, "fCWT", "fcwt_rival.py");
  against_library(suite, {"spectrogram", pf::Spectrogram{}, suite.scaled(200), 262'144}, "librosa");
  against_library(
      suite,
      {"mel", pf::Spectrogram{.mels = 128, .sample_rate = 22'050}, suite.scaled(1600), 262'144},
      "librosa");
  against_library(suite, {"gaf", pf::Gaf{}, suite.scaled(100), 1024}, "pyts");
  against_library(suite, {"recurrence", pf::Recurrence{}, suite.scaled(100), 1024}, "pyts");
  against_library(suite, {"mtf", pf::Mtf{}, suite.scaled(100), 1024}, "pyts");
  against_library(suite, {"mtf of 32", pf::Mtf{32}, suite.scaled(1000), 1024}, "pyts");
  against_library(suite, {"synchrosqueeze", squeezed_main_job(), suite.scaled(8), 65'536},
                  "ssqueezepy", "squeeze_rival.py");
}

void wav_folder(Suite& suite) {
  run_commands(suite, "wav");
  suite.figure("10,000 WAV files to mel planes, times faster than librosa",
               suite["wav: librosa"] / suite["wav: planeflow"]);
}

void large_file(Suite& suite) {
  run_commands(suite, "file");
  suite.figure("a 30 GB file, share of the rate of writing it from memory",
               suite["file: from memory"] / suite["file: planeflow"]);
}

void two_ranks(Suite& suite) {
  for (const std::string name : {"ranks", "ranks_small"}) {
    run_commands(suite, name);
    suite.figure(name + ": 2, times faster than 1", suite[name + ": 1"] / suite[name + ": 2"]);
  }
}

void training_commands(Suite& suite) {
  run_commands(suite, "hours");
  suite.figure("a 10-hour recording, share of the memory of a 1-hour one",
               suite["hours: 10, MiB of memory"] / suite["hours: 1, MiB of memory"]);
  run_commands(suite, "png");
  suite.figure("a recording to PNG windows on 2 cores, times faster than PyWavelets and Pillow",
               suite["png: pywt"] / suite["png: planeflow"]);
}

void readers(Suite& suite) {
  for (const char* name : {"mp3", "opus", "edf", "hdf5", "csv"}) {
    suite.attempt(name, [&] { run_commands(suite, name, "readers.py"); });
  }
}

void growth(Suite& suite) { run_commands(suite, "growth", "growth.py"); }

void cold_process(Suite& suite) {
  const PlaneJob job = main_job(suite);
  pf::HostArray<float> planes(job.size());
  pf::Pipeline pipeline({.backend = pf::Backend::cuda});
  job.run(pipeline, std::span(planes));
}

}  // namespace bench
