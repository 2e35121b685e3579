#include "timeline/block_maker.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/generate.hpp>

#include "readers/derived.hpp"
#include "refuse.hpp"
#include "timeline/block_batch.hpp"

namespace planeflow::datasets {

BlockMaker::BlockMaker(const TimelineColumns& columns, Pipeline& pipeline,
                       std::vector<Interval> blocks, Deliver deliver, bool traces)
    : columns_(&columns),
      pipeline_(&pipeline),
      blocks_(std::move(blocks)),
      deliver_(std::move(deliver)),
      traces_(traces) {}

BlockMaker::~BlockMaker() {
  if (job_) job_->cancel();
}

std::optional<double> BlockMaker::work_until(std::chrono::steady_clock::time_point deadline) {
  for (auto now = std::chrono::steady_clock::now(); now < deadline;
       now = std::chrono::steady_clock::now()) {
    if (!job_ && !go_on()) return std::nullopt;
    if (job_ && job_->wait_for(std::chrono::ceil<std::chrono::milliseconds>(deadline - now)))
      finish_job();
  }
  double of_batch = 0;
  if (batch_ && !makes_shared_columns_)
    of_batch = static_cast<double>(batch_->count()) * (job_ ? job_->progress() : 1);
  return (static_cast<double>(done_) + of_batch) /
         static_cast<double>(std::max<std::size_t>(blocks_.size(), 1));
}

bool BlockMaker::go_on() {
  if (makes_shared_columns_) {
    start_job(false);
    return true;
  }
  if (batch_ && batch_->deliver_next_idle_block()) return true;
  if (batch_) done_ += std::exchange(batch_, nullptr)->count();
  // Even a rank without blocks runs a job, which gives it a report.
  if (done_ == blocks_.size() && has_begun_) return false;
  batch_ = std::make_unique<BlockBatch>(*columns_, std::span(blocks_).subspan(done_), deliver_);
  start_job(!batch_->pieces(true).empty());
  return true;
}

void BlockMaker::start_job(bool of_shared_columns) {
  makes_shared_columns_ = of_shared_columns;
  const auto pieces = batch_->pieces(of_shared_columns);
  if (std::exchange(has_begun_, true) && pieces.empty()) return;
  const auto [plan, samples] = columns_->job_for(pieces);
  sink_ = batch_->sink(of_shared_columns);
  job_ = generate_async(*pipeline_, {.trace = traces_}, plan, input(samples), output(*sink_),
                        &job_warnings_);
}

void BlockMaker::finish_job() {
  const auto pieces = batch_->pieces(makes_shared_columns_);
  try {
    if (Report own = job_.value().wait(); own.items >= report.items) report = std::move(own);
    has_sound_job = has_sound_job || (!makes_shared_columns_ && !pieces.empty());
  } catch (const SignalError& error) {
    const std::size_t channels = columns_->channels();
    const Inputs& inputs = columns_->timeline().files()->inputs();
    refuse_data("{}: {}{}",
                columns_->describe(pieces[error.signal() / channels], error.signal() % channels),
                error.problem(),
                error.problem().ends_with("NaN") ? " or missing" + advice_on_nan(inputs) : "");
  } catch (const detail::AllPlanesError& error) {
    fault_of_all_planes = error.what();
  }
  job_.reset();
  for (Warning& each : std::exchange(job_warnings_, {})) {
    if (std::ranges::count(warnings, each.message, &Notice::text) == 0)
      warnings.push_back({std::move(each.message)});
  }
}

}  // namespace planeflow::datasets
