#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "common/transform.hpp"
#include "plan/layout.hpp"

namespace planeflow::detail {

/// The lengths of a job's signals and the shapes of their planes.
class Shapes {
 public:
  /// Throws a `SignalError` if a signal does not suit the transform.
  Shapes(const Transform& transform, const BindingSpec& signals, std::size_t count);

  [[nodiscard]] const Layout& signals() const { return signals_; }
  [[nodiscard]] const Shape& of(std::size_t signal) const {
    return shapes_[signals_.ragged() ? signal : 0];
  }

 private:
  Layout signals_;
  std::vector<Shape> shapes_;
};

/// Gives a job, whose bindings are the signals and the planes, the stages that run the transform.
void add_stages(JobSpec& job, const Config& config,
                const std::shared_ptr<const Transform>& transform,
                const std::shared_ptr<const Shapes>& shapes);

}  // namespace planeflow::detail
