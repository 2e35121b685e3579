#include "run/backend_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/refuse.hpp"
#include "run/host_trial.hpp"

namespace planeflow::detail {
namespace {

/// What CUDA adds to a process: its start, the first job's pinning and loading, and its end.
constexpr double cuda_start_seconds = 0.3;
/// What a GPU then does in a second: bytes across the link, and operations of `TypedChain::cost`.
constexpr double link_rate = 50e9;
constexpr double gpu_rate = 4e12;
/// One thread does between so many of those operations in a second, whatever the chain and the CPU.
constexpr double slowest_thread_rate = 5e8;
constexpr double fastest_thread_rate = 1e11;
constexpr double usual_thread_rate = 1e10;
/// The samples of FLAC that a thread decodes in a second, which a GPU spares it.
constexpr double flac_thread_rate = 1e8;
/// Each of a trial's two rounds takes about this share of the job's time on the host.
constexpr double trial_share = 1.0 / 64;

/// A job as the host would do it.
class HostWork {
 public:
  HostWork(Pipeline& pipeline, const JobPlan& job, bool reads_flac) {
    const Capacity capacity = pipeline.capacity(Backend::host);
    const DType planes = job.chain().planes();
    JobPlan plan(job.plan(), job.stored_type(), planes);
    JobOptions unused;
    plan.fit({Backend::host, capacity.lanes, pipeline.config().chunk_size, capacity.lane_bytes},
             false, unused);
    cost_ = plan.cost();
    threads_ = std::clamp<std::size_t>(plan.count(), 1, capacity.lanes);
    std::size_t samples = plan.is_uniform() ? plan.plan().lengths().total() : 0;
    for (const JobItem& item : plan.items()) {
      if (item.pass == 0) samples += item.span.stored.count * item.span.channels.count;
    }
    if (reads_flac)
      decoding_seconds_ =
          static_cast<double>(samples) / flac_thread_rate / static_cast<double>(threads_);
    bytes_ = static_cast<double>(
        std::max(std::min(samples, plan.plan().signals().total()) * job.stored_type().bytes,
                 plan.planes().total() * planes.bytes));
  }

  [[nodiscard]] double decoding_seconds() const { return decoding_seconds_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }
  [[nodiscard]] double cost_of_a_thread() const { return cost_ / static_cast<double>(threads_); }

  /// The rate of a thread below which a GPU repays its start. Reading and writing take as long on
  /// either back end, and so do not count.
  [[nodiscard]] double break_even_rate() const {
    const double left =
        cuda_start_seconds + std::max(bytes_ / link_rate, cost_ / gpu_rate) - decoding_seconds_;
    return left > 0 ? cost_of_a_thread() / left : fastest_thread_rate;
  }

 private:
  double cost_ = 0;
  /// Of the busier direction.
  double bytes_ = 0;
  double decoding_seconds_ = 0;
  std::size_t threads_ = 1;
};

BackendChoice weigh_start(Pipeline& pipeline, const JobPlan& job, bool reads_flac) {
  const HostWork work(pipeline, job, reads_flac);
  const double even = work.break_even_rate();
  if (even <= slowest_thread_rate) {
    return {Backend::host, "the job is too short to repay starting CUDA"};
  }
  if (even >= fastest_thread_rate) {
    return {Backend::cuda, "the job is long enough to repay starting CUDA"};
  }
  HostTrial trial(job.chain(), job.plan().lengths().longest(), work.threads(),
                  trial_share * work.cost_of_a_thread());
  // The first round also makes plans and tables, so a rate that is too low has to be confirmed.
  // A trial has no steps on the signal, so it says nothing about a chain that is only those.
  std::optional<double> rate =
      job.chain().built().gives_signals ? std::nullopt : trial.thread_rate(pipeline);
  if (rate && *rate < even) rate = trial.thread_rate(pipeline);
  const double seconds =
      work.cost_of_a_thread() / rate.value_or(usual_thread_rate) + work.decoding_seconds();
  if (rate.value_or(usual_thread_rate) >= even) {
    return {Backend::host,
            fmt::format("about {:.2f} s of computing does not repay starting CUDA", seconds)};
  }
  return {Backend::cuda, fmt::format("the host would compute for about {:.1f} s", seconds)};
}

}  // namespace

BackendChoice choose_backend(Pipeline& pipeline, const JobPlan& job, bool reads_flac) {
  const Chain& chain = job.index().chain();
  if (!chain.runs_on(Backend::automatic)) {
    refuse_parameter(chain.name() + " and its steps have no back end in common");
  }
  if (!chain.runs_on(Backend::cuda)) return {Backend::host};
  if (!chain.runs_on(Backend::host)) return {Backend::cuda};
  const std::optional<double> spent = PipelineAccess::seconds_without_cuda(pipeline);
  if (!spent) return {pipeline.backend()};
  // Nobody knows how many small jobs will follow. Once they have cost as much as the start, it is
  // made, which loses no more than that again.
  BackendChoice choice =
      *spent < cuda_start_seconds
          ? weigh_start(pipeline, job, reads_flac)
          : BackendChoice{
                Backend::cuda,
                fmt::format("earlier jobs have computed for {:.1f} s on the host", *spent)};
  if (choice.backend == Backend::cuda && pipeline.backend() != Backend::cuda) return {};
  return choice;
}

}  // namespace planeflow::detail
