#pragma once

#include <memory>
#include <span>

#include "cli/inputs/catalog.hpp"
#include "cli/request.hpp"

namespace planeflow::cli {

/// A request's signals and its transform, checked against each other.
class Task {
 public:
  /// `own` are the run's outputs.
  Task(const Request& asked, const std::vector<std::filesystem::path>& own);

  [[nodiscard]] std::size_t count() const { return catalog.signals().size(); }
  [[nodiscard]] Shape shape(std::size_t signal) const {
    return transform_->shape(catalog.length(signal));
  }
  [[nodiscard]] std::size_t plane_bytes(std::size_t signal) const {
    return detail::checked_product(shape(signal).size(), request.type().bytes);
  }

  /// An output for the planes of these signals, which still needs its memory or its store.
  [[nodiscard]] detail::BindingSpec planes(std::span<const std::size_t> chosen) const;
  [[nodiscard]] detail::JobSpec job(const Config& config, detail::BindingSpec signals,
                                    detail::BindingSpec planes) const;

  /// Runs a job on these signals. A failure that concerns one of them then names its file.
  void naming_sources(std::span<const std::size_t> chosen, const std::function<void()>& run) const;

  const Request& request;
  const Catalog catalog;

 private:
  std::shared_ptr<const detail::Transform> transform_;
};

}  // namespace planeflow::cli
