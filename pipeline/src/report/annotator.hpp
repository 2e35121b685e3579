#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <planeflow/report.hpp>

namespace planeflow::detail {

/// Labels threads and ranges of time for an outside profiler.
class Annotator {
 public:
  virtual ~Annotator() = default;
  virtual void name_thread(const char* name) = 0;
  virtual void push(Report::Step step, const std::string& job, std::size_t chunk) = 0;
  virtual void pop() = 0;
};

/// Null unless a profiler listens, so that labels cost nothing otherwise.
std::unique_ptr<Annotator> attached_profiler();

/// A range on this thread, for as long as it lives.
class Annotation {
 public:
  Annotation(Annotator* annotator, Report::Step step, const std::string& job, std::size_t chunk)
      : annotator_(annotator) {
    if (annotator_ != nullptr) annotator_->push(step, job, chunk);
  }
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  ~Annotation() {
    if (annotator_ != nullptr) annotator_->pop();
  }

 private:
  Annotator* annotator_;
};

}  // namespace planeflow::detail
