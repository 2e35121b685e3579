// The rows of an array, of which some columns are labels.

#include <algorithm>

#include "readers/derived.hpp"
#include "readers/label_columns.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

class LabelledRows final : public DerivedReader {
 public:
  LabelledRows(std::unique_ptr<Reader> rows, const std::filesystem::path& path,
               const Inputs& inputs)
      : DerivedReader(std::move(rows)), labels_(inputs) {
    has_columns = true;
    if (const auto name = labels_.unplaced()) {
      refuse_data("{} has no names for its columns, so give `label_columns` a number, not {:?}",
                  path.string(), *name);
    }
    for (std::size_t& length : lengths) {
      const std::vector<std::size_t> further = further_labels(length);
      if (!further.empty() && further.back() >= length)
        refuse_data("{} has {}, and `label_columns` names another", path.string(),
                    counted(length, "column"));
      if (length <= labels_.skipped() + further.size()) {
        refuse_data("{} has {}: {} leaves nothing", path.string(), counted(length, "column"),
                    further.empty() ? fmt::format("`skip_columns={}`", labels_.skipped())
                                    : "`label_columns`");
      }
      length -= labels_.skipped() + further.size();
    }
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    std::vector<std::vector<std::string>> all(lengths.size());
    std::vector<double> values(lengths.size());
    std::vector<WidePart> parts(lengths.size());
    for (std::size_t label = 0; label < labels_.count(); ++label) {
      for (std::size_t row = 0; row < parts.size(); ++row)
        parts[row] = {row, labels_.column(label, inner().lengths[row]), {&values[row], 1}};
      read_from(inner(), parts);
      for (std::size_t row = 0; row < parts.size(); ++row) {
        all[row].push_back(is_wide ? fmt::to_string(values[row])
                                   : fmt::to_string(static_cast<float>(values[row])));
      }
    }
    return all;
  }

 private:
  /// Those after the skipped ones, ascending.
  [[nodiscard]] std::vector<std::size_t> further_labels(std::size_t width) const {
    std::vector<std::size_t> columns;
    for (std::size_t label = labels_.skipped(); label < labels_.count(); ++label) {
      const std::size_t column = labels_.column(label, width);
      if (column >= labels_.skipped() && std::ranges::count(columns, column) == 0)
        columns.push_back(column);
    }
    std::ranges::sort(columns);
    return columns;
  }

  /// Reads the stretches before each row's first further label, then those before its second, and
  /// so on.
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    std::vector<std::vector<PartOf<Sample>>> stretches(labels_.count() - labels_.skipped() + 1);
    for (PartOf<Sample> rest : parts) {
      const std::size_t width = inner().lengths[rest.signal];
      const std::vector<std::size_t> further = further_labels(width);
      rest.first += labels_.skipped();
      for (std::size_t i = 0; !rest.to.empty(); ++i, ++rest.first) {
        const std::size_t end = i < further.size() ? further[i] : width;
        if (end <= rest.first) continue;
        const std::size_t size = std::min(rest.to.size(), end - rest.first);
        stretches[i].push_back({rest.signal, rest.first, rest.to.first(size)});
        rest = {rest.signal, end, rest.to.subspan(size)};
      }
    }
    for (const auto& some : stretches) {
      if (!some.empty()) read_from(inner(), some);
    }
  }

  LabelColumns labels_;
};

}  // namespace

std::unique_ptr<Reader> without_labels(std::unique_ptr<Reader> rows,
                                       const std::filesystem::path& path, const Inputs& inputs) {
  return std::make_unique<LabelledRows>(std::move(rows), path, inputs);
}

}  // namespace planeflow::datasets
