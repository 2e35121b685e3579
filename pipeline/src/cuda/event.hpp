#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"

namespace planeflow::detail {

class CudaEvent final : public Event {
 public:
  /// Records it in `stream`, which belongs to the context, and that has to be current.
  CudaEvent(std::shared_ptr<Context> context, cudaStream_t stream, bool timed)
      : context_(std::move(context)), timed_(timed), event_(context_->take_event(timed)) {
    check(cudaEventRecord(event_.get(), stream), "cudaEventRecord");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { context_->return_event(std::move(event_), timed_); }

  bool done() override {
    const Context::Current current(*context_);
    return has_ended(cudaEventQuery(event_.get()));
  }

  double time() override { return context_->time_of(event_.get()); }

  void hold_up(CUstream_st* stream) override {
    check(cudaStreamWaitEvent(stream, event_.get(), 0), "cudaStreamWaitEvent");
  }

 private:
  std::shared_ptr<Context> context_;
  bool timed_;
  EventHandle event_;
};

}  // namespace planeflow::detail
