#include "resume/ledger.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <utility>

namespace planeflow::datasets {

Ledger::Ledger(Writer& writer, const Workspace& workspace, std::span<const std::size_t> chosen,
               DType dtype, const Lengths& sizes, Lengths channels, Runs recorded)
    : Sink(dtype, sizes),
      writer_(&writer),
      workspace_(&workspace),
      chosen_(chosen),
      channels_(std::move(channels)),
      recorded_(std::move(recorded)),
      recorder_([this](const std::stop_token& stop) { keep_recording(stop); }) {}

void Ledger::write(std::size_t item, std::size_t first, std::span<const std::byte> from) {
  const std::size_t owner = channels_.item_at(item);
  const std::size_t channel_bytes = lengths()[item] * dtype().bytes;
  const auto gathered = short_writes_.add(item, channel_bytes, first * dtype().bytes, from);
  if (gathered && gathered->empty()) return;
  if (gathered) {
    from = *gathered;
    first = 0;
  }
  const std::size_t before = (item - channels_.start(owner)) * channel_bytes;
  const bool all_written = writer_->write(chosen_[owner], before + first * dtype().bytes, from);
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  Unfinished& plane = unfinished_[owner];
  plane = {plane.bytes + from.size(), plane.has_leftovers || !all_written};
  if (plane.bytes < channels_[owner] * channel_bytes) return;
  if (!plane.has_leftovers) written_.push_back(chosen_[owner]);
  unfinished_.erase(owner);
}

void Ledger::checkpoint() {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const std::vector<std::size_t> written = std::exchange(written_, {});
  lock.unlock();
  if (written.empty()) return;
  writer_->sync(written);
  for (const std::size_t plane : written) recorded_.emplace_back(plane, plane + 1);
  recorded_ = merged(std::move(recorded_));
  workspace_->write_done(recorded_);
}

// A kill costs a tenth of the time so far, and at most ten seconds and a sync.
void Ledger::keep_recording(const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!failure_) {
    const std::chrono::duration<double> so_far = std::chrono::steady_clock::now() - began;
    const std::chrono::duration<double> pause(std::clamp(so_far.count() / 10, 0.1, 10.0));
    never.wait_for(lock, stop, pause, [] { return false; });
    if (stop.stop_requested()) return;
    lock.unlock();
    std::exception_ptr failure;
    try {
      checkpoint();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
  }
}

void Ledger::close() {
  recorder_ = {};
  checkpoint();
}

}  // namespace planeflow::datasets
