#include <algorithm>
#include <array>
#include <utility>

#include <planeflow/datasets.hpp>

#include "readers/catalog.hpp"
#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

void read_from(const Reader& reader, std::span<const Int16Part> parts) { reader.read_int16(parts); }

void read_from(const Reader& reader, std::span<const ComplexPart> parts) {
  if (std::ranges::all_of(parts, [&](const auto& part) { return reader.is_complex(part.signal); }))
    return reader.read_complex(parts);
  std::vector<float> real;
  for (const ComplexPart& part : parts) {
    if (reader.is_complex(part.signal)) {
      reader.read_complex(std::span(&part, 1));
      continue;
    }
    real.resize(part.to.size());
    reader.read(std::array{SignalPart{part.signal, part.first, real}});
    std::ranges::copy(real, part.to.begin());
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
  if (catalog->is_complex(0))
    return std::make_shared<CatalogSource<std::complex<float>>>(std::move(catalog));
  if (std::ranges::any_of(catalog->files(), [](const auto& file) { return file.reader->is_wide; }))
    return std::make_shared<CatalogSource<double>>(std::move(catalog));
  if (std::ranges::all_of(catalog->files(), [](const auto& file) { return file.reader->is_int16; }))
    return std::make_shared<CatalogSource<std::int16_t>>(std::move(catalog));
  return std::make_shared<CatalogSource<float>>(std::move(catalog));
}

Signals::Signals(const Inputs& inputs, const Config& config)
    : catalog_(std::make_shared<const Catalog>(inputs, config)) {}

std::size_t Signals::size() const { return catalog_->signals().size(); }

SignalInfo Signals::operator[](std::size_t signal) const {
  if (signal >= size()) refuse_usage("there is no signal {} among {}", signal, size());
  return {catalog_->file_of(signal).path, catalog_->signals()[signal].row,
          catalog_->name(signal),         catalog_->length(signal),
          catalog_->sample_rate(signal),  catalog_->channel_name(signal),
          catalog_->is_complex(signal),   catalog_->metadata(signal)};
}

std::vector<std::vector<std::string>> Signals::labels() const {
  std::vector<std::vector<std::string>> all;
  std::vector<std::vector<std::string>> own;
  for (std::size_t signal = 0; signal < size(); ++signal) {
    const auto [file, row] = catalog_->signals()[signal];
    if (signal == 0 || catalog_->signals()[signal - 1].file != file)
      own = catalog_->files()[file].reader->labels();
    all.push_back(row < own.size() ? std::move(own[row]) : std::vector<std::string>());
  }
  return all;
}

std::vector<std::filesystem::path> Signals::passed_over() const {
  return catalog_->passed_over_paths();
}

const std::vector<LeftOut>& Signals::skipped() const { return catalog_->skipped(); }

std::vector<std::string> Signals::warnings() const { return catalog_->all_warnings(); }

std::shared_ptr<Source> Signals::source() const {
  for (std::size_t signal = 0; signal < size(); ++signal) {
    if (catalog_->is_complex(signal))
      return std::make_shared<CatalogSource<std::complex<float>>>(catalog_);
  }
  return std::make_shared<CatalogSource<float>>(catalog_);
}

}  // namespace planeflow::datasets
