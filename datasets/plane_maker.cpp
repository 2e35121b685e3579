#include "plane_maker.hpp"

#include <algorithm>
#include <ranges>
#include <thread>

#include <planeflow/generate.hpp>

namespace planeflow::datasets {
namespace {

constexpr std::size_t smallest_batch = 256;

}  // namespace

PlaneMaker::PlaneMaker(const Planes& planes, Writer& writer, const Workspace& workspace,
                       Pipeline& pipeline, const std::vector<std::size_t>& chosen, bool traces)
    : planes_(&planes),
      writer_(&writer),
      workspace_(&workspace),
      pipeline_(&pipeline),
      traces_(traces),
      total_(chosen.size()),
      waiting_(chosen.begin(), chosen.end()),
      batch_limit_(chosen.size()) {}

std::optional<double> PlaneMaker::work_until(std::chrono::steady_clock::time_point deadline) {
  // Even a rank without planes runs a job, which gives it a report.
  while (job_ || !waiting_.empty() || !has_begun_) {
    try {
      if (!job_) start_job();
      // A submitted job has a thread of its own, so this one only looks on.
      while (job_ && !job_->ready() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      if (job_ && job_->ready()) finish_job();
    } catch (const SignalError& error) {
      skip_file_of(error);
    }
    if ((!job_ && waiting_.empty()) || std::chrono::steady_clock::now() < deadline) continue;
    const double in_job = job_ ? static_cast<double>(batch_.size()) * (1 - job_->progress()) : 0;
    return 1 - (static_cast<double>(waiting_.size()) + in_job) /
                   static_cast<double>(std::max<std::size_t>(total_, 1));
  }
  return std::nullopt;
}

void PlaneMaker::start_job() {
  has_begun_ = true;
  batch_.clear();
  for (; !waiting_.empty() && batch_.size() < batch_limit_; waiting_.pop_front()) {
    if (bad_files_.empty() || !bad_files_.contains(file_of(waiting_.front())))
      batch_.push_back(waiting_.front());
  }
  const PlaneJob& items = items_.emplace(planes_->job_for(batch_));
  ledger_.emplace(*writer_, *workspace_, batch_, planes_->number_type(), items.sizes,
                  items.channels, recorded_);
  job_ = generate_async(*pipeline_, {.trace = traces_}, items.plan, input(planes_->samples()),
                        output(*ledger_), &job_warnings_);
}

void PlaneMaker::finish_job() {
  try {
    if (Report report = job_.value().wait(); report.items >= report_.items)
      report_ = std::move(report);
    has_sound_job_ = has_sound_job_ || !batch_.empty();
  } catch (const detail::AllPlanesError& error) {
    fault_of_all_planes_ = error.what();
  }
  close();
  batch_limit_ *= 2;
}

void PlaneMaker::skip_file_of(const SignalError& error) {
  const PlaneJob& items = items_.value();
  bad_files_.emplace(file_of(batch_[items.channels.item_at(error.signal())]),
                     planes_->cause_of(error, items));
  if (!planes_->catalog().inputs().skip_bad) planes_->refuse(error, items);
  close();
  std::size_t finished = 0;
  for (const std::size_t plane : std::views::reverse(batch_)) {
    if (contains(recorded_, plane)) {
      ++finished;
    } else {
      waiting_.push_front(plane);
    }
  }
  // Planning a job takes time for each of its planes. If every job took all that are left, the time
  // would grow with the number of planes times the number of bad files.
  batch_limit_ = std::max(smallest_batch, 2 * finished);
}

void PlaneMaker::close() {
  if (job_) job_->cancel();
  job_.reset();
  if (!ledger_) return;
  ledger_->close();
  recorded_ = ledger_->recorded();
  ledger_.reset();
  if (job_warnings_.empty()) return;
  for (Notice& notice : planes_->notices(items_.value(), std::exchange(job_warnings_, {})))
    warnings_.push_back(std::move(notice));
  workspace_->write_warnings(grouped(warnings_));
}

std::size_t PlaneMaker::file_of(std::size_t plane) const {
  return planes_->catalog().signals()[planes_->signal(plane)].file;
}

}  // namespace planeflow::datasets
