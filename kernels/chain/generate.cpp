#include <planeflow/generate.hpp>

#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/preparation.hpp>

#include "chain/backend_choice.hpp"
#include "chain/job_plan.hpp"
#include "chain/sample_check.hpp"
#include "common/refuse.hpp"

namespace planeflow {
namespace detail {
namespace {

using Arguments = std::span<const AnyItems>;

/// Below this, float16 has less than its 11 bits.
constexpr float smallest_normal_float16 = 0x1p-14F;
/// `enqueue` cannot see the job's budget.
constexpr std::size_t enqueue_allowance = 192 * MiB;

template <class ChunkType>
void run_items(const ChunkType& chunk, const Router& router, const JobPlan& plan, std::size_t first,
               const AnyItems& signals, void* planes, Findings* findings) {
  with_sample_type(router.signals(), [&]<class Sample>(Sample /*type*/) {
    const auto piece = [&, items = signals.as<const Sample>()](std::size_t i) {
      const JobPlan::Item item = plan[first + i];
      return TilePiece{item.route, item.signal,
                       reinterpret_cast<const std::byte*>(items[i].data())};
    };
    run_stage(chunk, {router, plan.scratch(), findings, signals.count(), piece,
                      static_cast<std::byte*>(planes)});
  });
}

[[noreturn]] void refuse_output_size(const JobPlan& plan, std::size_t elements) {
  refuse_parameter(fmt::format("the planes of {} signals have {} elements, but the output holds {}",
                               plan.signals().count(), plan.planes().total(), elements));
}

/// The output, with an item for each plane.
AnyBinding fitted(const AnyBinding& planes, const JobPlan& plan) {
  const Lengths& wanted = plan.planes();
  const Lengths given = planes.lengths(wanted.count());
  if (planes.is_flat()) {
    if (given.total() != wanted.total()) refuse_output_size(plan, given.total());
    return planes.cut(wanted);
  }
  if (given.count() != wanted.count()) {
    refuse_parameter(fmt::format("there are {} planes, but the output has {} items", wanted.count(),
                                 given.count()));
  }
  const bool ragged = given.ragged() || wanted.ragged();
  for (std::size_t signal = 0; signal < wanted.count() && (ragged || signal == 0); ++signal) {
    if (given[signal] == wanted[signal]) continue;
    const Shape& shape = plan.shape(signal);
    throw SignalError(
        Error::Kind::invalid_argument, signal,
        fmt::format("its plane has {} x {}{} = {} elements, but the output's item has {}",
                    shape.rows, shape.columns,
                    shape.channels > 1 ? fmt::format(" x {}", shape.channels) : "", shape.size(),
                    given[signal]));
  }
  return planes;
}

/// What all chunks of one job share. Its chain has no steps that cut or resample signals.
struct ChainJob {
  ChainJob(const Chain& chain, const AnyBinding& signals, DType planes, std::vector<Warning>* sink)
      : router(chain, signals.dtype(), planes),
        plan(router, signals.lengths()),
        samples(router, plan.signals()),
        findings(router),
        warnings(sink),
        earlier_warnings(sink != nullptr ? sink->size() : 0) {}

  template <class ChunkType>
  void run(const ChunkType& chunk, Arguments items) {
    run_items(chunk, router, plan, chunk.first, items[0], items[1].data(), &findings);
    staged += chunk.count;
  }

  /// The last call comes after the last chunk has ended, and so leaves the right warnings.
  void check() {
    findings.check_overflow();
    if (warnings == nullptr || staged < plan.count()) return;
    const std::scoped_lock lock(writing_warnings);
    warnings->resize(earlier_warnings);
    for (Warning& warning : samples.warnings()) warnings->push_back(std::move(warning));
    for (std::size_t level = 0; level < router.last(); ++level) {
      if (!router.needs_extremes(level) || plan.count() == 0) continue;
      const auto text = router.chain().steps[level]->warning(findings.peak(level));
      if (text) warnings->push_back({*text});
    }
    const float peak = findings.peak(router.last());
    if (router.planes() != dtype_of<Float16> || peak == 0 || peak >= smallest_normal_float16)
      return;
    warnings->push_back(
        {fmt::format("no value of the planes is larger than {:.2g}, and float16 rounds such values "
                     "to few digits "
                     "or to 0; use float32 or --standardize",
                     peak)});
  }

  Router router;
  JobPlan plan;
  SampleCheck samples;
  Findings findings;
  std::vector<Warning>* warnings;
  std::size_t earlier_warnings;
  std::mutex writing_warnings;
  std::atomic<std::size_t> staged = 0;
};

JobSpec chain_job(Pipeline& pipeline, const JobOptions& asked, Chain chain, AnyBinding signals,
                  AnyBinding planes, std::vector<Warning>* warnings) {
  if (!signals.is_input()) refuse_parameter("the signals must be an input");
  if (signals.has_halo()) refuse_parameter("signals take no halo");
  if (!planes.is_output()) refuse_parameter("the planes must be an output, not inout");
  chain = chain.for_samples(signals.dtype());
  if (signals.is_flat()) signals = signals.cut(Lengths(1, signals.lengths().total()));
  if (!BuiltChain::of(chain).signal_steps.empty()) {
    if (pipeline.is_on_device(signals)) {
      refuse_parameter(chain.links().front().name() +
                       " reads the signals on the host, and these are in a GPU's memory");
    }
    const Preparation preparation(chain, signals.lengths());
    signals = input(preparation.source(signals.source()));
    chain = preparation.chain();
  }
  const auto job = std::make_shared<ChainJob>(chain, signals, planes.dtype(), warnings);
  planes = fitted(planes, job->plan);

  JobOptions options{.name = asked.name == JobOptions().name ? chain.name() : asked.name,
                     .max_items = asked.max_items,
                     .trace = asked.trace,
                     .after = asked.after,
                     .check =
                         [job, theirs = asked.check] {
                           job->check();
                           if (theirs) theirs();
                         },
                     .time_steps = asked.time_steps};
  const auto [backend, why] = choose_backend(pipeline, chain, job->router, job->plan.signals());
  const Capacity capacity = pipeline.capacity(backend);
  const bool to_sink = std::holds_alternative<place::ToSink>(BindingAccess::spec(planes).place);
  job->plan.fit(
      {backend, capacity.lanes, pipeline.config().chunk_size, capacity.lane_bytes, to_sink},
      options);

  if (signals.dtype() != dtype_of<std::int16_t>) {
    signals = signals.inspect(
        [job](std::size_t signal, std::size_t first, std::span<const std::byte> bytes) {
          job->samples.inspect(signal, first, bytes);
        });
  }
  if (job->plan.tiled()) {
    signals = signals.regions(job->plan.sample_regions());
    planes = planes.regions(job->plan.plane_regions(), job->plan.signals().count());
  }
  const std::vector<AnyBinding> bindings{std::move(signals), std::move(planes)};
  const auto on_host = [job](const HostChunk& chunk, Arguments items) { job->run(chunk, items); };
  const auto on_cuda = [job](const CudaChunk& chunk, Arguments items) { job->run(chunk, items); };
  const auto stage = overload(on_cuda, on_host);
  JobSpec spec = make_job(std::move(options), false,
                          std::make_shared<std::remove_const_t<decltype(stage)>>(stage), bindings);
  spec.choice = why;
  // Where there is no GPU both stages stay, so that the report gives that as the reason.
  const bool needs_host = !chain.runs_on(Backend::cuda) && PLANEFLOW_HAS_CUDA;
  if (needs_host || (backend == Backend::host && !why.empty())) {
    spec.cuda_stage = nullptr;
  } else if (!chain.runs_on(Backend::host)) {
    spec.host_stage = nullptr;
  }
  return spec;
}

template <class ChunkType>
void enqueue_on(Backend backend, const ChunkType& chunk, const Chain& chain,
                const AnyItems& signals, DType dtype, void* planes, std::size_t elements) {
  const Router router(chain, signals.dtype(), dtype);
  if (!router.chain().signal_steps.empty()) {
    refuse_parameter("enqueue cannot apply " + chain.links().front().name() +
                     "; bind the source of a Preparation, and enqueue its chain");
  }
  if (!chain.runs_on(backend))
    refuse_parameter(chain.name() + " and its steps cannot run on this back end");
  std::vector<std::size_t> lengths(signals.count());
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    lengths[i] = signals.length(static_cast<std::ptrdiff_t>(i));
  }
  JobPlan plan(router, Lengths(lengths));
  if (plan.planes().total() != elements) refuse_output_size(plan, elements);
  plan.keep_whole(backend, enqueue_allowance);
  if (!lengths.empty()) run_items(chunk, router, plan, 0, signals, planes, nullptr);
}

}  // namespace

Report generate(Pipeline& pipeline, const JobOptions& options, const Chain& chain,
                AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings) {
  return PipelineAccess::run(pipeline, chain_job(pipeline, options, chain, std::move(signals),
                                                 std::move(planes), warnings));
}

Job generate_async(Pipeline& pipeline, const JobOptions& options, const Chain& chain,
                   AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings) {
  return PipelineAccess::submit(pipeline, chain_job(pipeline, options, chain, std::move(signals),
                                                    std::move(planes), warnings));
}

void enqueue(const HostChunk& chunk, const Chain& chain, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements) {
  enqueue_on(Backend::host, chunk, chain, signals, dtype, planes, elements);
}

void enqueue(const CudaChunk& chunk, const Chain& chain, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements) {
  enqueue_on(Backend::cuda, chunk, chain, signals, dtype, planes, elements);
}

#if !PLANEFLOW_HAS_CUDA
void run_stage(const CudaChunk& /*chunk*/, const StageWork& /*work*/) {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace detail

std::size_t enqueue_scratch_bytes(const Chain& chain, std::size_t count, std::size_t longest) {
  // These types need the most.
  const DType signals = chain.is_complex() ? dtype_of<std::complex<double>> : dtype_of<double>;
  const detail::Router router(chain, signals, dtype_of<std::uint8_t>);
  detail::JobPlan plan(router, Lengths(count, longest));
  plan.keep_whole(Backend::cuda, detail::enqueue_allowance);
  return plan.scratch().bytes(Backend::cuda);
}

}  // namespace planeflow
