#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/plan.hpp>

#include "events/events.hpp"
#include "readers/rules.hpp"
#include "timeline/columns.hpp"

namespace planeflow::datasets {

struct PlanesOptions {
  bool in_one_array = true;
  /// For a run that began before version 3 of the resume record: the chain as it is asked for now,
  /// without the earlier defaults. Such a run finishes as it began, so a mix of rates, units or
  /// scales gets a warning rather than a stop.
  std::optional<Chain> before_migration{};
  /// As `RunOptions::spell`.
  std::function<std::string(const std::string&)> spell{};
};

/// A job for some of the planes. It has an item for each of their channels.
struct PlaneJob {
  Plan plan;
  /// How many items each of those planes has.
  Lengths channels;
  /// The elements of each item.
  Lengths sizes;
};

/// The planes that a chain makes of a catalog's signals. They are numbered file by file. Under
/// `stack_channels`, what counts as a plane here is an example with all of its channels.
class Planes {
 public:
  /// Throws, naming the file, if a signal or its rate does not suit the chain. Of `outputs`, the
  /// type, the format and the grouping apply.
  Planes(Chain chain, std::shared_ptr<const Catalog> catalog, const Outputs& outputs,
         PlanesOptions options = {});

  /// With its steps before the transform.
  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  /// As that of `Plan`.
  [[nodiscard]] const Chain& plane_chain() const { return plan_.plane_chain(); }
  [[nodiscard]] bool is_migrated() const { return options_.before_migration.has_value(); }
  [[nodiscard]] Chain chain_before_migration() const {
    return options_.before_migration.value_or(chain_);
  }
  [[nodiscard]] DType dtype() const { return dtype_; }
  /// What a job writes: `dtype`, or that of its real and imaginary parts.
  [[nodiscard]] DType number_type() const { return is_complex() ? dtype_of<float> : dtype_; }
  [[nodiscard]] bool are_images() const { return are_images_; }
  /// Of the files in a folder, with the dot.
  [[nodiscard]] std::string extension() const { return are_images_ ? ".png" : ".npy"; }
  [[nodiscard]] const std::string& group_by() const { return group_by_; }
  /// Null without any. Else plane `i` is the window of event `i`.
  [[nodiscard]] const Events* events() const { return events_ ? &*events_ : nullptr; }
  /// Null without a timeline. Else there is a plane for each of its channels, which a `BlockMaker`
  /// makes in place of `samples` and `job_for`.
  [[nodiscard]] const TimelineColumns* columns() const { return columns_ ? &*columns_ : nullptr; }

  [[nodiscard]] std::size_t count() const { return channels_.count(); }
  [[nodiscard]] std::size_t total_bytes() const { return total_bytes_; }
  /// How many planes each of the catalog's files gives.
  [[nodiscard]] const std::vector<std::size_t>& count_by_file() const { return count_by_file_; }
  /// Whether signals are cut into windows, so that a plane's start is part of its identity.
  [[nodiscard]] bool has_windows() const { return has_windows_; }

  /// The rows' positions if the longest signal decides them for all resized planes. Else empty.
  [[nodiscard]] std::vector<double> rows_of_job() const;
  /// Of the samples, the share that lies in no window.
  [[nodiscard]] double share_left_out() const;
  /// The catalog's skipped files, with their causes as an output stores them.
  [[nodiscard]] std::vector<LeftOut> skipped() const;
  /// All that is known before the samples are read.
  [[nodiscard]] std::vector<Notice> warnings() const;
  /// The rate under which the chain takes one of the catalog's signals.
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const {
    return rates_[signal];
  }

  /// How many of the catalog's signals a plane is made of, and the first of them.
  [[nodiscard]] std::size_t channels(std::size_t plane) const { return channels_[plane]; }
  [[nodiscard]] std::size_t signal(std::size_t plane) const { return origin(plane).signal; }
  /// Its window's first sample, counted after resampling.
  [[nodiscard]] std::size_t start(std::size_t plane) const { return origin(plane).start; }
  /// What the file calls them, with " | " between several.
  [[nodiscard]] std::string channel_names(std::size_t plane) const;
  /// The time of its first sample, on the clock of `Metadata::start_seconds`, if that is known.
  [[nodiscard]] std::optional<double> start_seconds(std::size_t plane) const;
  /// The samples that reach the transform.
  [[nodiscard]] std::size_t length(std::size_t plane) const {
    return plan_.lengths()[channels_.start(plane)];
  }
  /// Planes with the same key have the same axes. It is `length` and the centre frequency, or 0.
  using AxesKey = std::pair<std::size_t, double>;
  [[nodiscard]] AxesKey axes_key(std::size_t plane) const {
    return {length(plane), catalog_->metadata(signal(plane)).center_frequency.value_or(0)};
  }
  [[nodiscard]] Axes axes(const AxesKey& key) const {
    return columns_ ? columns_->axes() : plane_chain().axes(key.first, key.second);
  }
  [[nodiscard]] bool have_one_length() const { return !plan_.lengths().ragged(); }
  /// Of each of its channels.
  [[nodiscard]] Shape shape(std::size_t plane) const {
    return columns_ ? columns_->shape() : plan_.shape(channels_.start(plane));
  }
  [[nodiscard]] std::size_t bytes(std::size_t plane) const {
    return channels(plane) * shape(plane).size() * number_type().bytes;
  }
  /// The axes of an array that holds it.
  [[nodiscard]] std::vector<std::size_t> array_shape(std::size_t plane) const;
  /// The first whose shape is not that of plane 0.
  [[nodiscard]] std::optional<std::size_t> first_of_another_shape() const;

  /// Of its file within an output folder.
  [[nodiscard]] std::filesystem::path file_name(std::size_t plane) const;
  /// For a message: "speech.npy, row 3".
  [[nodiscard]] std::string describe(std::size_t plane) const;

  /// What every job reads.
  [[nodiscard]] const std::shared_ptr<Source>& samples() const { return samples_; }
  /// The planes' numbers ascend.
  [[nodiscard]] PlaneJob job_for(std::span<const std::size_t> chosen) const;
  /// For a message about one of its items.
  [[nodiscard]] std::string describe(const PlaneJob& job, std::size_t item) const;
  /// Its warnings, with the files' names in place of the items' numbers.
  [[nodiscard]] std::vector<Notice> notices(const PlaneJob& job,
                                            const std::vector<Warning>& warnings) const;
  /// What went wrong in it, with the file's name in place of the item's number.
  [[nodiscard]] std::string cause_of(const SignalError& error, const PlaneJob& job) const;
  /// Throws that cause.
  [[noreturn]] void refuse(const SignalError& error, const PlaneJob& job) const;

 private:
  [[nodiscard]] bool is_complex() const { return dtype_ == dtype_of<std::complex<float>>; }
  [[nodiscard]] Plan::Origin origin(std::size_t plane) const {
    return plan_.origin(channels_.start(plane));
  }
  [[nodiscard]] std::string describe(const Plan::Origin& from) const;
  void check_outputs(const Outputs& outputs);
  Rates checked_rates();
  [[nodiscard]] std::optional<TimelineColumns> checked_columns() const;
  void name_groups();

  Chain chain_;
  std::shared_ptr<const Catalog> catalog_;
  bool are_images_;
  DType dtype_;
  std::string group_by_;
  PlanesOptions options_;
  /// The stops that a migrated run has passed.
  std::vector<Notice> mixes_;
  Rates rates_;
  std::optional<Events> events_;
  std::optional<TimelineColumns> columns_;
  Plan plan_;
  /// How many of the plan's planes each of these has.
  Lengths channels_;
  std::shared_ptr<Source> samples_;
  std::vector<std::size_t> count_by_file_;
  std::size_t total_bytes_ = 0;
  bool has_windows_;
  /// With `group_by`: the folder of each event, or else of each signal.
  std::vector<std::string> groups_;
};

}  // namespace planeflow::datasets
