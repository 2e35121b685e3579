#include <planeflow/generate.hpp>

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "common/refuse.hpp"
#include "plan/regions.hpp"
#include "run/backend_choice.hpp"
#include "run/sample_check.hpp"
#include "run/stage.hpp"
#include "run/stored_input.hpp"

namespace planeflow {
namespace detail {
namespace {

using Arguments = std::span<const AnyItems>;

/// A job that stays nearer to a floor than so many decibels is mostly flat.
constexpr float least_above_floor = 40;
/// `enqueue` cannot see the job's budget.
constexpr std::size_t enqueue_allowance = 192 * MiB;

/// The type in which the values of the planes are computed and counted.
DType value_type(DType planes) {
  return planes == dtype_of<std::complex<float>> ? dtype_of<float> : planes;
}

/// If the planes are of a complex type.
void require_complex_values(const JobPlan& job, DType planes) {
  if (value_type(planes) != planes && job.plan().count() > 0 && job.plan().shape(0).channels != 2)
    refuse_parameter("the output is of complex64, but the chain gives no complex values");
}

/// The number of the output's elements for each plane.
Lengths elements_of(const JobPlan& job, DType planes) {
  const Lengths& values = job.planes();
  if (value_type(planes) == planes || values.count() == 0) return values;
  require_complex_values(job, planes);
  std::vector<std::size_t> halves(values.count());
  for (std::size_t plane = 0; plane < halves.size(); ++plane) halves[plane] = values[plane] / 2;
  return Lengths(halves);
}

[[noreturn]] void refuse_output_size(const Lengths& wanted, std::size_t elements) {
  refuse_parameter(fmt::format("the planes of {} signals have {} elements, but the output holds {}",
                               wanted.count(), wanted.total(), elements));
}

/// The output, with an item for each plane.
AnyBinding fitted(const AnyBinding& planes, const JobPlan& job) {
  const Lengths wanted = elements_of(job, planes.dtype());
  const Lengths given = planes.lengths(wanted.count());
  if (planes.is_flat()) {
    if (given.total() != wanted.total()) refuse_output_size(wanted, given.total());
    return planes.cut(wanted);
  }
  if (given.count() != wanted.count()) {
    refuse_parameter(fmt::format("there are {} planes, but the output has {} items", wanted.count(),
                                 given.count()));
  }
  const bool ragged = given.ragged() || wanted.ragged();
  for (std::size_t plane = 0; plane < wanted.count() && (ragged || plane == 0); ++plane) {
    if (given[plane] == wanted[plane]) continue;
    const Shape shape = job.plan().shape(plane);
    const std::size_t channels = wanted[plane] / shape.rows / shape.columns;
    throw SignalError(
        Error::Kind::invalid_argument, plane,
        fmt::format("its plane has {} x {}{} = {} elements, but the output's item has {}",
                    shape.rows, shape.columns, channels > 1 ? fmt::format(" x {}", channels) : "",
                    wanted[plane], given[plane]));
  }
  return planes;
}

/// For `StageWork::samples`. It refers to the items.
auto addresses_of(const AnyItems& items) {
  return [&items](std::size_t index) {
    const std::byte* address = nullptr;
    with_sample_type(items.dtype(), [&]<class Sample>(Sample /*type*/) {
      address = reinterpret_cast<const std::byte*>(items.as<const Sample>()[index].data());
    });
    return address;
  };
}

/// What all chunks of one job share.
struct ChainJob {
  ChainJob(const Plan& planned, DType signals, DType planes, bool on_device)
      : is_pcm(signals == dtype_of<std::int16_t>),
        is_unseen(on_device && !is_pcm),
        plan(planned, signals, value_type(planes)),
        amplified(on_device || is_pcm ? std::nullopt : plan.chain().amplified()) {}

  template <class ChunkType>
  void run(const ChunkType& chunk, Arguments items) {
    const auto classify = [this](ReadyTile& tile, const JobItem* item) {
      tile.size = is_unseen ? SampleSize::unknown : samples->size(tile.plane, item);
      if (tile.size == SampleSize::small && amplified) tile.chain = &*amplified;
    };
    StageWork work{plan,
                   {chunk.first, chunk.count},
                   addresses_of(items[0]),
                   false,
                   static_cast<std::byte*>(items[1].data()),
                   &statistics,
                   classify,
                   !is_unseen,
                   is_unseen};
    if (stored)
      work.samples = [spans = stored->decode(chunk, items[0])](std::size_t i) { return spans[i]; };
    run_stage(chunk, work);
  }

  void fit(const TilingContext& context, JobOptions& options) {
    plan.fit(context, amplified.has_value(), options);
    samples = std::make_unique<SampleCheck>(plan, amplified.has_value());
  }

  /// Fits the job to take its files' bytes as they are. If that does not suit it, it returns false,
  /// and the job is of no more use.
  bool fit_to_files(const std::shared_ptr<Source>& signals, TilingContext context,
                    JobOptions& options) {
    const Storage& storage = *signals->storage();
    // The other half is for the bytes, and for decoding them.
    context.room /= 2;
    context.joins_tiles = first_stored(*signals, plan, context.backend).value().flac != nullptr;
    context.are_interleaved = [&storage, backend = context.backend](std::size_t a, std::size_t b) {
      const std::optional<StoredSignal> first = storage.of(a, backend);
      const std::optional<StoredSignal> later = storage.of(b, backend);
      return first && later && detail::are_interleaved(*first, *later);
    };
    JobOptions own = options;
    fit(context, own);
    stored = StoredInput::of(signals, plan, context, *samples);
    if (!stored) return false;
    if (context.backend == Backend::cuda) stored->shape_chunks(own, context.room);
    options = std::move(own);
    return true;
  }

  void require_height_above_floor(std::size_t level) {
    const TypedChain& chain = plan.chain();
    const DecibelScale& scale = *chain.decibels(level);
    const float peak = statistics.peak(level);
    const bool has_underflowed =
        level == 0 && chain.symmetry().degree > 1 && !samples->has_seen_only_zeros();
    if (peak == 0 && !has_underflowed) return;
    if (!(scale.level(peak) - scale.floor_level < least_above_floor)) return;
    throw AllPlanesError(
        Error::Kind::invalid_data,
        fmt::format(
            "no value of the job is {} dB above the floor of {:.2g}, so its planes would be "
            "mostly flat; for signals in small units, give a lower `{}` or use `Standardize`",
            least_above_floor, scale.floor,
            chain.built().steps[level]->built_in()->floor_parameter()));
  }

  /// Once all chunks have ended.
  void conclude(std::vector<Warning>* warnings) {
    const TypedChain& chain = plan.chain();
    for (std::size_t level = 0; level < chain.last() && plan.count() > 0; ++level) {
      if (chain.has_assumed_floor(level)) require_height_above_floor(level);
      if (warnings == nullptr || !chain.needs_extremes(level)) continue;
      const auto text = chain.built().steps[level]->warning(statistics.peak(level));
      if (text) warnings->push_back({*text});
    }
  }

  bool is_pcm;
  /// Whether the samples could be anything, and the host does not get to see them.
  bool is_unseen;
  JobPlan plan;
  std::optional<TypedChain> amplified;
  /// Once the plan has been fitted.
  std::unique_ptr<SampleCheck> samples;
  /// If the job's input is its files' bytes.
  std::shared_ptr<StoredInput> stored;
  JobStatistics statistics;
};

/// With an item for each signal.
AnyBinding checked_signals(const AnyBinding& signals) {
  if (!signals.is_input()) refuse_parameter("the signals must be an input");
  if (signals.has_halo()) refuse_parameter("signals take no halo");
  return signals.is_flat() ? signals.cut(Lengths(1, signals.lengths().total())) : signals;
}

/// Null unless these signals are a source's as they stand, and that reads them from files.
std::shared_ptr<Source> files_of(const AnyBinding& signals) {
  const BindingSpec& spec = BindingAccess::spec(signals);
  const auto* from = spec.at<place::FromSource>();
  const bool is_plain = from != nullptr && !spec.inspect && !spec.stride && !spec.in_order;
  return is_plain && from->source->storage() != nullptr ? from->source : nullptr;
}

/// The job's first binding.
AnyBinding input_of(const std::shared_ptr<ChainJob>& job, const AnyBinding& signals, bool is_seen) {
  if (job->stored) return input(std::shared_ptr<Source>(job, job->stored.get()));
  AnyBinding spans = spans_of(signals, job->plan);
  if (job->is_pcm || !is_seen) return spans;
  return spans.inspect(
      [job](std::size_t item, std::size_t first, std::span<const std::byte> bytes) {
        job->samples->inspect(item, first, bytes);
      });
}

JobSpec chain_job(Pipeline& pipeline, const JobOptions& asked, const Plan& plan, AnyBinding signals,
                  AnyBinding planes, std::vector<Warning>* warnings) {
  if (!planes.is_output()) refuse_parameter("the planes must be an output, not inout");
  signals = signals.is_flat() && plan.signals().count() > 1 ? signals.cut(plan.signals())
                                                            : checked_signals(signals);
  require_lengths(signals.lengths(), plan.signals());
  const bool on_device = pipeline.is_on_device(signals);
  const auto new_job = [&] {
    return std::make_shared<ChainJob>(plan, signals.dtype(), planes.dtype(), on_device);
  };
  auto job = new_job();
  planes = fitted(planes, job->plan);
  const Chain& chain = job->plan.index().chain();

  JobOptions options{.name = asked.name == JobOptions().name ? chain.name() : asked.name,
                     .max_items = asked.max_items,
                     .trace = asked.trace,
                     .after = asked.after,
                     .time_steps = asked.time_steps,
                     .follows_default_stream = asked.follows_default_stream};
  const std::shared_ptr<Source> files = files_of(signals);
  const auto for_gpu = files ? first_stored(*files, job->plan, Backend::cuda) : std::nullopt;
  const auto [backend, why] =
      choose_backend(pipeline, job->plan, for_gpu && for_gpu->flac != nullptr);
  const Capacity capacity = pipeline.capacity(backend);
  const bool to_sink = BindingAccess::spec(planes).at<place::ToSink>() != nullptr;
  const bool on_gpu = backend == Backend::cuda;
  const bool stays_on_device =
      on_gpu && on_device && !job->plan.index().is_direct() && pipeline.is_on_device(planes);
  const TilingContext context{
      backend, capacity.lanes, pipeline.config().chunk_size, capacity.lane_bytes,
      to_sink, stays_on_device};
  if (files && first_stored(*files, job->plan, backend) &&
      !job->fit_to_files(files, context, options))
    job = new_job();
  if (!job->stored) job->fit(context, options);
  options.check = [job, theirs = asked.check] {
    job->statistics.check();
    if (theirs) theirs();
  };

  const std::size_t values_per_element = planes.dtype().bytes / job->plan.chain().planes().bytes;
  const std::vector<AnyBinding> bindings{input_of(job, signals, !(on_gpu && on_device)),
                                         outputs_of(planes, job->plan, values_per_element)};
  const auto on_host = [job](const HostChunk& chunk, Arguments items) { job->run(chunk, items); };
  const auto on_cuda = [job](const CudaChunk& chunk, Arguments items) { job->run(chunk, items); };
  const auto stage = overload(on_cuda, on_host);
  JobSpec spec = make_job(std::move(options), false,
                          std::make_shared<std::remove_const_t<decltype(stage)>>(stage), bindings);
  spec.choice = why;
  if (files) spec.input_step = job->stored ? Report::Step::read : Report::Step::decode;
  // Each chunk repeats all of the chain's launches.
  spec.least_chunk_bytes = std::max(2 * MiB, job->stored ? job->stored->least_chunk_bytes() : 0);
  spec.reported_items = plan.count();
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

Lengths lengths_of_items(const AnyItems& items) {
  std::vector<std::size_t> lengths(items.count());
  for (std::size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = items.length(static_cast<std::ptrdiff_t>(i));
  return Lengths(lengths);
}

template <class ChunkType>
void enqueue_on(Backend backend, const ChunkType& chunk, const Plan& plan, const AnyItems& signals,
                DType dtype, void* planes, std::size_t elements) {
  require_lengths(lengths_of_items(signals), plan.signals());
  const auto job = whole_planes(backend, plan, signals.dtype(), dtype);
  const Lengths wanted = elements_of(*job, dtype);
  if (wanted.total() != elements) refuse_output_size(wanted, elements);
  if (plan.count() > 0)
    run_stage(
        chunk,
        {*job, {0, job->count()}, addresses_of(signals), true, static_cast<std::byte*>(planes)});
}

}  // namespace

std::shared_ptr<const JobPlan> whole_planes(Backend backend, const Plan& plan, DType signals,
                                            DType planes, bool scales) {
  auto job = std::make_shared<JobPlan>(plan, signals, value_type(planes));
  const Chain& chain = job->index().chain();
  if (!chain.runs_on(backend))
    refuse_parameter(chain.name() + " and its steps cannot run on this back end");
  require_complex_values(*job, planes);
  const std::size_t own = scales ? plan.signals().total() * signals.bytes / 2 : 0;
  job->keep_whole(backend, std::clamp(own, enqueue_allowance, 4 * enqueue_allowance));
  return job;
}

Plan plan_for(const Chain& chain, const AnyBinding& signals) {
  const Chain typed = chain.for_samples(signals.dtype());
  // What the chain lacks is no signal's fault.
  static_cast<void>(BuiltChain::of(typed));
  return {typed, checked_signals(signals).lengths()};
}

Plan plan_for(const Chain& chain, const AnyItems& signals) {
  if (chain.has(Declaration::Effect::mixes_channels)) {
    refuse_parameter(
        "a chunk need not hold the channels of one recording, so enqueue takes a `Reference` only "
        "in a Plan");
  }
  const Chain typed = chain.for_samples(signals.dtype());
  static_cast<void>(BuiltChain::of(typed));
  return {typed, lengths_of_items(signals)};
}

Report generate(Pipeline& pipeline, const JobOptions& options, const Plan& plan, AnyBinding signals,
                AnyBinding planes, std::vector<Warning>* warnings) {
  return PipelineAccess::run(pipeline, chain_job(pipeline, options, plan, std::move(signals),
                                                 std::move(planes), warnings));
}

Job generate_async(Pipeline& pipeline, const JobOptions& options, const Plan& plan,
                   AnyBinding signals, AnyBinding planes, std::vector<Warning>* warnings) {
  return PipelineAccess::submit(pipeline, chain_job(pipeline, options, plan, std::move(signals),
                                                    std::move(planes), warnings));
}

void enqueue(const HostChunk& chunk, const Plan& plan, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements) {
  enqueue_on(Backend::host, chunk, plan, signals, dtype, planes, elements);
}

void enqueue(const CudaChunk& chunk, const Plan& plan, const AnyItems& signals, DType dtype,
             void* planes, std::size_t elements) {
  enqueue_on(Backend::cuda, chunk, plan, signals, dtype, planes, elements);
}

#if !PLANEFLOW_HAS_CUDA
void run_stage(const CudaChunk& /*chunk*/, const StageWork& /*work*/) {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace detail

std::size_t enqueue_scratch_bytes(const Plan& plan) {
  const auto bytes_for = [&](DType signals) {
    detail::JobPlan job(plan, signals, dtype_of<std::uint8_t>);
    job.keep_whole(Backend::cuda, detail::enqueue_allowance);
    return job.scratch().bytes(Backend::cuda);
  };
  // These types need the most. A transform may take another way for float64.
  if (plan.plane_chain().is_complex())
    return std::max(bytes_for(dtype_of<std::complex<double>>),
                    bytes_for(dtype_of<std::complex<float>>));
  return std::max(bytes_for(dtype_of<double>), bytes_for(dtype_of<std::int16_t>));
}

std::size_t enqueue_scratch_bytes(const Chain& chain, std::size_t count, std::size_t longest) {
  return enqueue_scratch_bytes(Plan(chain, Lengths(count, longest)));
}

}  // namespace planeflow
