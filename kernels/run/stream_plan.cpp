#include <planeflow/stream_plan.hpp>

#include <fmt/format.h>

#include <cstdint>

#include "common/refuse.hpp"
#include "run/stage.hpp"
#include "run/table_cache.hpp"

namespace planeflow {
namespace detail {
namespace {

void check_addresses(const JobPlan& job, const StreamCall& call) {
  const auto planes = reinterpret_cast<std::uintptr_t>(call.planes);
  const std::uintptr_t end = planes + job.planes().total() * job.chain().planes().bytes;
  if (planes == 0) refuse_parameter("the planes have no memory");
  const Lengths& lengths = job.plan().signals();
  const bool is_packed = call.signals.size() == 1;
  if (!is_packed && call.signals.size() != lengths.count()) {
    refuse_parameter(fmt::format("the plan has {} signals, but there are {} addresses",
                                 lengths.count(), call.signals.size()));
  }
  for (std::size_t signal = 0; signal < call.signals.size(); ++signal) {
    const auto first = reinterpret_cast<std::uintptr_t>(call.signals[signal]);
    const std::size_t samples = is_packed ? lengths.total() : lengths[signal];
    if (first == 0) refuse_parameter(fmt::format("signal {} has no memory", signal));
    if (first < end && planes < first + samples * job.stored_type().bytes)
      refuse_parameter("the output overlaps an input");
  }
}

}  // namespace

#if !PLANEFLOW_HAS_CUDA
std::shared_ptr<TableCache> make_table_cache() { return nullptr; }

std::size_t enqueue_with(TableCache* /*cache*/, const JobPlan& /*job*/, const StreamCall& /*call*/,
                         std::size_t /*complete_version*/) {
  throw Error(Error::Kind::no_device, "this planeflow was built without CUDA");
}
#endif

}  // namespace detail

StreamTables::StreamTables() : cache_(detail::make_table_cache()) {}

StreamPlan::StreamPlan(const Plan& plan, DType signals, DType planes)
    : job_(detail::whole_planes(Backend::cuda, plan, signals, planes, true)) {}

const Plan& StreamPlan::plan() const { return job_->plan(); }
std::size_t StreamPlan::scratch_bytes() const { return job_->scratch().bytes(Backend::cuda); }

void StreamPlan::enqueue(StreamTables& tables, const StreamCall& call) const {
  if (plan().count() == 0) return;
  detail::check_addresses(*job_, call);
  complete_version_ = detail::enqueue_with(tables.cache_.get(), *job_, call, complete_version_);
}

}  // namespace planeflow
