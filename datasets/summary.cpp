#include <complex>

#include <planeflow/datasets.hpp>
#include <planeflow/detail/sizes.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// It is neither 0% nor 100% unless the share is.
std::string percentage(double share) {
  if (share < 0.001) return "under 0.1%";
  if (share > 0.999) return "over 99.9%";
  return fmt::format("{:.1f}%", 100 * share);
}

}  // namespace

std::size_t Summary::made() const {
  return (timeline.empty() ? planes : shape.value_or(Shape()).columns) - planes_of_other_shards -
         resumed;
}

std::string Summary::text() const {
  std::string size = stacked_channels > 0 ? counted(stacked_channels, "channel") + " x " : "";
  if (!shape) {
    size = "unequal sizes,";
  } else if (are_signals) {
    size += counted(shape->columns, "sample") + ',';
  } else {
    size += fmt::format("{} x {}", shape->rows, shape->columns);
    if (shape->channels > 1 && dtype != dtype_of<std::complex<float>>)
      size += fmt::format(" x {}", shape->channels);
  }
  const char* noun = are_signals ? "signal" : "plane";
  std::string line = fmt::format("{}: {} of {} {}, {}", path.string(),
                                 counted(planes, stacked_channels > 0 ? "example" : noun), size,
                                 dtype.name(), detail::rounded_size(bytes));
  const auto of_work = [&](std::size_t count) {
    return timeline.empty() ? fmt::to_string(count) : counted(count, "column");
  };
  const std::size_t own = made() + resumed;
  if (planes_of_other_shards > 0) line += "; this shard has " + of_work(own);
  if (resumed == own) {
    if (own > 0) line += ", all made already";
  } else {
    line += fmt::format(" in {:.2f} s, on {}", seconds,
                        report.backend == Backend::cuda
                            ? report.backend_reason
                            : fmt::format("the host ({})", report.backend_reason));
    if (ranks > 1) line += fmt::format(" and {}", counted(ranks - 1, "more rank"));
  }
  if (resumed > 0) line += fmt::format("; {} resumed", of_work(resumed));
  if (missing_chunks > 0) {
    line += "; the store still lacks " + counted(missing_chunks, "chunk");
  } else if (planes_of_other_shards > 0) {
    line += "; the store is whole";
  }
  if (!timeline.empty()) line += "; the timeline runs " + timeline;
  if (share_left_out > 0) {
    line += fmt::format("; the windows leave out {} of the samples", percentage(share_left_out));
  }
  if (events_beyond_end > 0)
    line += fmt::format("; left out {} beyond the end", counted(events_beyond_end, "event"));
  if (!skipped.empty()) line += "; skipped " + counted(skipped.size(), "bad file");
  if (!passed_over.empty()) {
    line += fmt::format("; passed over {}, such as {}",
                        counted(passed_over.size(), "hidden or unrelated file"),
                        passed_over.back().string());
  }
  return line;
}

}  // namespace planeflow::datasets
