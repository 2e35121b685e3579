#include "cli/outputs/ledger.hpp"

#include <algorithm>
#include <chrono>

#include "clock.hpp"

namespace planeflow::cli {

class Ledger::Writer final : public detail::Store {
 public:
  explicit Writer(Ledger& ledger) : ledger_(&ledger) {}
  void write(std::size_t offset, std::span<const std::byte> from) override {
    ledger_->write(offset, from);
  }

 private:
  Ledger* ledger_;
};

Ledger::Ledger(Destination& destination, const Workspace& workspace,
               std::span<const std::size_t> chosen, detail::BindingSpec& planes)
    : destination_(&destination),
      workspace_(&workspace),
      chosen_(chosen),
      layout_(planes, chosen.size()),
      recorder_([this](const std::stop_token& stop) { keep_recording(stop); }) {
  planes.open = [this] { return std::make_unique<Writer>(*this); };
}

void Ledger::write(std::size_t offset, std::span<const std::byte> bytes) {
  for (std::size_t item = layout_.item_at(offset); !bytes.empty(); ++item) {
    const std::span part = bytes.first(std::min(bytes.size(), layout_.offset(item + 1) - offset));
    const bool all_written =
        destination_->write(chosen_[item], offset - layout_.offset(item), part);
    offset += part.size();
    bytes = bytes.subspan(part.size());

    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    Unfinished& plane = unfinished_[item];
    plane = {plane.bytes + part.size(), plane.has_leftovers || !all_written};
    if (plane.bytes < layout_.length(item) * layout_.element_bytes()) continue;
    if (!plane.has_leftovers) written_.push_back(chosen_[item]);
    unfinished_.erase(item);
  }
}

void Ledger::checkpoint() {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const std::vector<std::size_t> written = std::exchange(written_, {});
  lock.unlock();
  if (written.empty()) return;
  destination_->sync();

  Runs runs = std::exchange(recorded_, {});
  for (const std::size_t signal : written) runs.emplace_back(signal, signal + 1);
  std::ranges::sort(runs);
  for (const auto& run : runs) {
    if (!recorded_.empty() && recorded_.back().second == run.first) {
      recorded_.back().second = run.second;
    } else {
      recorded_.push_back(run);
    }
  }
  workspace_->write_done(recorded_);
}

// A kill costs a tenth of the time so far, and at most ten seconds and a sync.
void Ledger::keep_recording(const std::stop_token& stop) {
  const double began = detail::now();
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!failure_) {
    const std::chrono::duration<double> pause(std::clamp((detail::now() - began) / 10, 0.1, 10.0));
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

}  // namespace planeflow::cli
