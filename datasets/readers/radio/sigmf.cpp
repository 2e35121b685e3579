// SigMF: raw samples, beside a JSON file that gives their type, rate, captures and annotations.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "readers/date_time.hpp"
#include "readers/radio/raw.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t largest_metadata = 64 * detail::MiB;

/// The metadata's values, each checked for its type.
class SigmfMetadata {
 public:
  using Json = nlohmann::json;

  explicit SigmfMetadata(const Location& path) : path_(path.string()) {
    constexpr int deepest = 64;
    const auto limit_depth = [this](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest) refuse_data("cannot read {}: it is nested too deeply", path_);
      return true;
    };
    const OpenFile file(path);
    if (file.size() > largest_metadata)
      refuse_data("{} passes the limit of {}", path_, detail::exact_size(largest_metadata));
    try {
      root_ = Json::parse(bytes_at(file, 0, largest_metadata), limit_depth);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      refuse_data("cannot read {} as JSON:{:.200}", path_, cause.substr(cause.find(']') + 1));
    }
    if (!root_.contains("global")) refuse_data("cannot read {}: it has no \"global\"", path_);
  }

  [[nodiscard]] const Json& global() const { return root_.at("global"); }

  [[nodiscard]] std::span<const Json> list(const char* key) const {
    const Json* value = find(root_, key, &Json::is_array, "a list");
    if (value == nullptr) return {};
    return value->get_ref<const Json::array_t&>();
  }
  [[nodiscard]] std::string text(const Json& object, const char* key) const {
    const Json* value = find(object, key, &Json::is_string, "text");
    return value != nullptr ? value->get<std::string>() : "";
  }
  [[nodiscard]] std::optional<double> number(const Json& object, const char* key) const {
    const Json* value = find(object, key, &Json::is_number, "a number");
    return value != nullptr ? std::optional(value->get<double>()) : std::nullopt;
  }
  [[nodiscard]] std::size_t count(const Json& object, const char* key,
                                  std::size_t absent = 0) const {
    const double value = number(object, key).value_or(absent);
    if (value < 0 || value > 0x1p53 || value != std::floor(value)) refuse_key(key, "a count");
    return static_cast<std::size_t>(value);
  }
  [[noreturn]] void refuse_key(const char* key, const char* wanted) const {
    refuse_data("cannot read {}: its \"{}\" is not {}", path_, key, wanted);
  }

 private:
  const Json* find(const Json& object, const char* key, bool (Json::*is_right)() const noexcept,
                   const char* wanted) const {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null()) return nullptr;
    if (!((*found).*is_right)()) refuse_key(key, wanted);
    return &*found;
  }

  std::string path_;
  Json root_;
};

/// From this byte of the samples on, so many bytes of headers lie before them in the file.
struct SigmfStretch {
  std::size_t start = 0;
  std::size_t skipped = 0;
};

/// Where a recording's samples lie.
struct SigmfData {
  SigmfData(const Location& meta_path, const SigmfMetadata& meta) {
    const std::optional<RawLayout> type =
        RawLayout::of_type(meta.text(meta.global(), "core:datatype"));
    if (!type) meta.refuse_key("core:datatype", "one of SigMF's types");
    layout = *type;
    layout.channels = meta.count(meta.global(), "core:num_channels", 1);
    if (layout.channels < 1 || layout.channels > RawLayout::most_channels)
      meta.refuse_key("core:num_channels", "from 1 to 65536");
    const std::filesystem::path named = meta.text(meta.global(), "core:dataset");
    if (named != named.filename()) meta.refuse_key("core:dataset", "a file in the same folder");
    path = meta_path.with_name(
        named.empty() ? std::filesystem::path(meta_path.name()).replace_extension(".sigmf-data")
                      : meta_path.name().parent_path() / named);
    if (!path.status())
      refuse_data("{} has no samples: {} is missing", meta_path.string(), path.string());
    find_stretches(meta);
  }

  void find_stretches(const SigmfMetadata& meta) {
    const std::size_t size = OpenFile(path).size();
    const std::size_t first_index = meta.count(meta.global(), "core:offset");
    const std::size_t trailing = meta.count(meta.global(), "core:trailing_bytes");
    const auto require_within = [&](bool is_within) {
      if (!is_within)
        refuse_data("{} is cut short: its metadata places more than it holds", path.string());
    };
    std::size_t previous = 0;
    for (const SigmfMetadata::Json& capture : meta.list("captures")) {
      std::size_t first = meta.count(capture, "core:sample_start");
      first -= std::min(first, first_index);
      require_within(first <= size / layout.frame_bytes());
      const SigmfStretch stretch{
          first * layout.frame_bytes(),
          stretches.back().skipped + meta.count(capture, "core:header_bytes")};
      if (first < std::exchange(previous, first)) meta.refuse_key("captures", "in order");
      require_within(stretch.start + stretch.skipped <= size);
      if (stretch.skipped > stretches.back().skipped) stretches.push_back(stretch);
    }
    require_within(stretches.back().skipped + trailing <= size);
    bytes = size - stretches.back().skipped - trailing;
  }

  /// Of the samples, unless headers lie between them.
  [[nodiscard]] std::optional<std::size_t> offset() const {
    return stretches.back().start == 0 ? std::optional(stretches.back().skipped) : std::nullopt;
  }

  [[nodiscard]] ReadBytes open() const {
    return [read = bytes_of_file(path, 0), this](std::size_t offset, std::span<std::byte> to) {
      while (!to.empty()) {
        const auto next = std::ranges::upper_bound(stretches, offset, {}, &SigmfStretch::start);
        const std::size_t count =
            next == stretches.end() ? to.size() : std::min(to.size(), next->start - offset);
        read(offset + std::prev(next)->skipped, to.first(count));
        offset += count;
        to = to.subspan(count);
      }
    };
  }

  Location path;
  RawLayout layout;
  std::vector<SigmfStretch> stretches{{}};
  std::size_t bytes = 0;
};

std::optional<double> sigmf_rate(const SigmfMetadata& meta) {
  const std::optional<double> rate = meta.number(meta.global(), "core:sample_rate");
  if (rate && !(*rate >= 1e-9)) meta.refuse_key("core:sample_rate", "positive");
  return rate;
}

/// Joins the captures that follow one another without a gap or a retune.
class SigmfRecordings {
 public:
  SigmfRecordings(const SigmfMetadata& meta, std::size_t frames) : rate_(sigmf_rate(meta)) {
    if (rate_) all[0].metadata.rate_source = "core:sample_rate";
    const std::size_t first_index = meta.count(meta.global(), "core:offset");
    for (const SigmfMetadata::Json& capture : meta.list("captures")) {
      const std::size_t index = meta.count(capture, "core:sample_start");
      Capture next{index - std::min(index, first_index), meta.number(capture, "core:frequency")};
      if (const auto global = meta.number(capture, "core:global_index"))
        next.lost = *global - static_cast<double>(index);
      if (const std::string text = meta.text(capture, "core:datetime"); !text.empty()) {
        next.time = parse_date_time(text);
        if (!next.time) meta.refuse_key("core:datetime", "a date and a time");
        const std::size_t point = std::min(text.find('.'), text.size());
        const std::size_t end = text.find_first_not_of(".0123456789", point);
        const std::size_t places = std::max(std::min(end, text.size()), point + 1) - point - 1;
        next.time_step = std::max(std::pow(10.0, -static_cast<double>(places)), 2e-6);
      }
      if (next.first < frames) add(next);
    }
  }

  std::vector<RawReader::Recording> all{{}};

 private:
  struct Capture {
    std::size_t first = 0;
    std::optional<double> frequency{};
    /// How many of the stream's samples before this capture are not in the file.
    std::optional<double> lost{};
    std::optional<DateTime> time{};
    /// The seconds that the last digit of `time` stands for.
    double time_step = 0;
  };

  void add(const Capture& next) {
    const Metadata before = all.back().metadata;
    const auto samples = static_cast<double>(next.first - all.back().first);
    const double lost = next.lost.value_or(lost_) - lost_;
    lost_ += lost;
    const double duration = rate_ ? samples / *rate_ : 0;
    double gap = rate_ ? lost / *rate_ : 0;
    if (next.time && before.start_time) {
      const double late = seconds_between(*before.start_time, *next.time) - duration;
      if (std::abs(late - gap) >= std::max(next.time_step, rate_ ? 1 / *rate_ : 0)) gap = late;
    }
    const bool is_retuned = next.frequency && next.frequency != before.center_frequency;
    const bool starts_recording = samples > 0 && (is_retuned || lost != 0 || gap != 0);
    if (starts_recording) all.push_back({next.first, before});
    Metadata& own = all.back().metadata;
    if (starts_recording) {
      // The clock never runs backwards, so that each annotation lies in one recording.
      own.start_seconds += duration + std::max(gap, 0.0);
      if (before.start_time) own.start_time = seconds_after(*before.start_time, duration + gap);
    }
    own.has_zone = true;
    if (next.time && all.back().first == next.first) own.start_time = next.time;
    if (next.time && !own.start_time && rate_)
      own.start_time = seconds_after(*next.time, -duration);
    if (next.frequency) own.center_frequency = next.frequency;
  }

  std::optional<double> rate_;
  double lost_ = 0;
};

class SigmfReader final : public RawReader {
 public:
  SigmfReader(Location meta_path, const SigmfMetadata& meta,
              const std::shared_ptr<const SigmfData>& data, bool is_named_by_data)
      : RawReader(
            data->path, data->layout, data->bytes, [data] { return data->open(); }, data->offset(),
            SigmfRecordings(meta, data->bytes / data->layout.frame_bytes()).all),
        meta_path_(std::move(meta_path)),
        rate_(sigmf_rate(meta)) {
    companions = {meta_path_.name(), data->path.name()};
    if (!is_named_by_data) companions.erase(companions.begin());
    if (const std::size_t count = meta.list("annotations").size(); count > 0)
      passed_over.push_back(counted(count, "annotation"));
  }

  [[nodiscard]] std::optional<double> sample_rate(std::size_t /*signal*/) const override {
    return rate_;
  }

  [[nodiscard]] std::vector<Annotation> annotations() const override {
    const SigmfMetadata meta(meta_path_);
    const auto first_index = static_cast<double>(meta.count(meta.global(), "core:offset"));
    std::vector<Annotation> all;
    for (const SigmfMetadata::Json& note : meta.list("annotations")) {
      if (!rate_) {
        refuse_data("the annotations of {} need its \"core:sample_rate\"", meta_path_.string());
      }
      const double frame = static_cast<double>(meta.count(note, "core:sample_start")) - first_index;
      const Recording& within = *std::prev(std::ranges::upper_bound(
          recordings(), static_cast<std::size_t>(std::max(frame, 0.0)), {}, &Recording::first));
      Annotation& added = all.emplace_back();
      added.seconds =
          within.metadata.start_seconds + (frame - static_cast<double>(within.first)) / *rate_;
      if (const auto count = meta.number(note, "core:sample_count"))
        added.duration = *count / *rate_;
      added.text = meta.text(note, "core:label");
      if (added.text.empty()) added.text = meta.text(note, "core:comment");
    }
    return all;
  }

 private:
  Location meta_path_;
  std::optional<double> rate_;
};

std::unique_ptr<Reader> open_sigmf(const Location& path, const Inputs& /*inputs*/) {
  if (extension_of(path) == ".sigmf")
    refuse_data("{} is a SigMF archive; unpack it with tar -xf", path.string());
  const bool is_data = extension_of(path) == ".sigmf-data";
  const Location meta_path =
      is_data ? path.with_name(std::filesystem::path(path.name()).replace_extension(".sigmf-meta"))
              : path;
  if (is_data && !meta_path.status()) {
    refuse_data("{} needs {}, or `raw` for the type of its samples", path.string(),
                meta_path.string());
  }
  const SigmfMetadata meta(meta_path);
  return std::make_unique<SigmfReader>(meta_path, meta,
                                       std::make_shared<const SigmfData>(meta_path, meta), is_data);
}

}  // namespace

Format sigmf_format() {
  return {.extensions = {".sigmf-meta"},
          .open = open_sigmf,
          .named_extensions = {".sigmf-data", ".sigmf"}};
}

}  // namespace planeflow::datasets
