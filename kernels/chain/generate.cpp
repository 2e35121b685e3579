#include <planeflow/generate.hpp>

#include <fmt/format.h>

#include <memory>
#include <optional>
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

/// A job that stays nearer to a floor than so many decibels is mostly flat.
constexpr float least_above_floor = 40;
/// `enqueue` cannot see the job's budget.
constexpr std::size_t enqueue_allowance = 192 * MiB;

/// `choose(piece)` may give a piece another router, and says what is known of its samples.
template <class ChunkType, class Choose>
void run_items(const ChunkType& chunk, const Router& router, const JobPlan& plan, std::size_t first,
               const AnyItems& signals, void* planes, Findings* findings, const Choose& choose) {
  with_sample_type(router.signals(), [&]<class Sample>(Sample /*type*/) {
    const auto piece = [&, items = signals.as<const Sample>()](std::size_t i) {
      const JobPlan::Item item = plan[first + i];
      TilePiece own{item.route, item.signal, reinterpret_cast<const std::byte*>(items[i].data()),
                    &router};
      choose(own);
      return own;
    };
    run_stage(chunk,
              {plan.scratch(), findings, signals.count(), piece, static_cast<std::byte*>(planes)});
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
  ChainJob(const Chain& chain, const AnyBinding& signals, DType planes, bool on_device)
      : is_on_device(on_device),
        router(chain, signals.dtype(), planes),
        amplified(is_inspected() ? router.amplified() : std::nullopt),
        plan(router, signals.lengths()),
        samples(router, plan, amplified.has_value()) {}

  [[nodiscard]] bool is_inspected() const {
    return !is_on_device && router.signals() != dtype_of<std::int16_t>;
  }

  template <class ChunkType>
  void run(const ChunkType& chunk, Arguments items) {
    run_items(chunk, router, plan, chunk.first, items[0], items[1].data(), &findings,
              [&](TilePiece& piece) {
                const bool is_unknown = is_on_device && router.signals() != dtype_of<std::int16_t>;
                piece.size = is_unknown ? SampleSize::unknown : samples.size(piece.signal);
                if (piece.size == SampleSize::small && amplified) piece.router = &*amplified;
              });
  }

  void require_height_above_floor(std::size_t level) {
    const DecibelScale& scale = *router.decibels(level);
    const float peak = findings.peak(level);
    const bool has_underflowed =
        level == 0 && router.symmetry().degree > 1 && !samples.has_seen_only_zeros();
    if (peak == 0 && !has_underflowed) return;
    if (!(scale.level(peak) - scale.floor_level < least_above_floor)) return;
    const bool is_mfcc =
        router.chain().links.rbegin()[std::ptrdiff_t(router.last() - 1 - level)].name() == "mfcc";
    throw AllPlanesError(
        Error::Kind::invalid_data,
        fmt::format(
            "no value of the job is {} dB above the floor of {:.2g}, so its planes would be "
            "mostly flat; for signals in small units, give a lower `{}.floor` or use `Standardize`",
            least_above_floor, scale.floor, is_mfcc ? "Mfcc" : "Decibels"));
  }

  /// Once all chunks have ended.
  void conclude(std::vector<Warning>* warnings) {
    for (std::size_t level = 0; level < router.last() && plan.count() > 0; ++level) {
      if (router.has_assumed_floor(level)) require_height_above_floor(level);
      if (warnings == nullptr || !router.needs_extremes(level)) continue;
      const auto text = router.chain().steps[level]->warning(findings.peak(level));
      if (text) warnings->push_back({*text});
    }
  }

  bool is_on_device;
  Router router;
  std::optional<Router> amplified;
  JobPlan plan;
  SampleCheck samples;
  Findings findings;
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
  chain = with_one_set_of_rows(chain, signals.lengths());
  const auto job =
      std::make_shared<ChainJob>(chain, signals, planes.dtype(), pipeline.is_on_device(signals));
  planes = fitted(planes, job->plan);

  JobOptions options{.name = asked.name == JobOptions().name ? chain.name() : asked.name,
                     .max_items = asked.max_items,
                     .trace = asked.trace,
                     .after = asked.after,
                     .check =
                         [job, theirs = asked.check] {
                           job->findings.check();
                           if (theirs) theirs();
                         },
                     .time_steps = asked.time_steps};
  const auto [backend, why] = choose_backend(pipeline, chain, job->router, job->plan.signals());
  const Capacity capacity = pipeline.capacity(backend);
  const bool to_sink = BindingAccess::spec(planes).at<place::ToSink>() != nullptr;
  job->plan.fit(
      {backend, capacity.lanes, pipeline.config().chunk_size, capacity.lane_bytes, to_sink},
      job->amplified.has_value(), options);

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
  spec.last_check = [job, warnings] { job->conclude(warnings); };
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
  if (!lengths.empty())
    run_items(chunk, router, plan, 0, signals, planes, nullptr, [](TilePiece& /*piece*/) {});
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
