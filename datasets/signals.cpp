#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include <planeflow/datasets.hpp>

#include "readers/catalog.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

void read_from(const Reader& reader, std::span<const SignalPart> parts) { reader.read(parts); }

void read_from(const Reader& reader, std::span<const Int16Part> parts) { reader.read_int16(parts); }

void read_from(const Reader& reader, std::span<const WidePart> parts) {
  if (reader.is_wide) return reader.read_wide(parts);
  std::vector<float> narrow;
  for (const WidePart& part : parts) {
    narrow.resize(part.to.size());
    reader.read(std::array{SignalPart{part.signal, part.first, narrow}});
    std::ranges::copy(narrow, part.to.begin());
  }
}

template <class Sample>
class CatalogSource final : public Source {
 public:
  explicit CatalogSource(std::shared_ptr<const Catalog> catalog)
      : Source(dtype_of<Sample>, catalog->lengths()), catalog_(std::move(catalog)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    const std::size_t count = to.size() / sizeof(Sample);
    if (item >= lengths().count() || first > lengths()[item] || count > lengths()[item] - first)
      refuse_usage("there are no {} samples from {} on in signal {}", count, first, item);
    if (to.empty()) return;
    const PartOf<Sample> part{catalog_->signals()[item].row, first, as_samples(to)};
    read_from(*catalog_->file_of(item).reader, std::span(&part, 1));
  }

  /// Opens each file once, however many of the signals it holds.
  void read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to) override {
    const std::size_t end = first_item + count;
    std::span<Sample> rest = as_samples(to);
    if (first_item > end || end > lengths().count() ||
        rest.size() != lengths().start(end) - lengths().start(first_item))
      refuse_usage("there are no {} signals of {} samples from {} on", count, rest.size(),
                   first_item);
    std::vector<PartOf<Sample>> parts;
    for (std::size_t item = first_item; item < end; ++item) {
      const auto [file, row] = catalog_->signals()[item];
      parts.push_back({row, 0, rest.first(lengths()[item])});
      rest = rest.subspan(lengths()[item]);
      if (item + 1 < end && catalog_->signals()[item + 1].file == file) continue;
      read_from(*catalog_->files()[file].reader, parts);
      parts.clear();
    }
  }

 private:
  static std::span<Sample> as_samples(std::span<std::byte> bytes) {
    return {reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
  }

  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace

std::shared_ptr<Source> exact_source_of(std::shared_ptr<const Catalog> catalog) {
  if (std::ranges::any_of(catalog->files(), [](const auto& file) { return file.reader->is_wide; }))
    return std::make_shared<CatalogSource<double>>(std::move(catalog));
  if (std::ranges::all_of(catalog->files(), [](const auto& file) { return file.reader->is_int16; }))
    return std::make_shared<CatalogSource<std::int16_t>>(std::move(catalog));
  return std::make_shared<CatalogSource<float>>(std::move(catalog));
}

Signals::Signals(const Inputs& inputs, const Config& config)
    : catalog_(
          std::make_shared<const Catalog>(inputs, config, std::vector<std::filesystem::path>())) {}

std::size_t Signals::size() const { return catalog_->signals().size(); }

SignalInfo Signals::operator[](std::size_t signal) const {
  if (signal >= size()) refuse_usage("there is no signal {} among {}", signal, size());
  return {catalog_->file_of(signal).path, catalog_->signals()[signal].row, catalog_->name(signal),
          catalog_->length(signal), catalog_->sample_rate(signal)};
}

std::vector<std::vector<std::string>> Signals::labels() const {
  std::vector<std::vector<std::string>> all;
  for (const InputFile& file : catalog_->files()) {
    std::vector<std::vector<std::string>> own = file.reader->labels();
    own.resize(file.reader->lengths.size());
    std::ranges::move(own, std::back_inserter(all));
  }
  return all;
}

const std::vector<std::filesystem::path>& Signals::passed_over() const {
  return catalog_->passed_over();
}

std::shared_ptr<Source> Signals::source() const {
  return std::make_shared<CatalogSource<float>>(catalog_);
}

}  // namespace planeflow::datasets
