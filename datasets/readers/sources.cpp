#include "readers/sources.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

template <class Sample>
void decode_parts(const Reader& reader, std::span<const PartOf<Sample>> parts) {
  read_from(reader, parts);
}

void decode_parts(const Reader& reader, std::span<const Int16Part> parts) {
  reader.read_int16(parts);
}

void decode_parts(const Reader& reader, std::span<const ComplexPart> parts) {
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

/// Unsigned PCM has its zero in the middle of its range.
SampleFormat as_pcm(SampleFormat stored) {
  stored.scale = std::ldexp(1.0, 1 - 8 * static_cast<int>(stored.dtype.bytes));
  stored.offset = stored.dtype.kind == DType::Kind::unsigned_integer ? -1 : 0;
  return stored;
}

template <class Number>
void scale_as_pcm(DType stored, std::span<Number> numbers) {
  const SampleFormat pcm = as_pcm({stored});
  for (Number& number : numbers)
    number = number * static_cast<Number>(pcm.scale) + static_cast<Number>(pcm.offset);
}

void scale_as_pcm(DType stored, std::span<std::complex<float>> samples) {
  scale_as_pcm(stored, std::span(reinterpret_cast<float*>(samples.data()), 2 * samples.size()));
}

void require_unchanged(const InputFile& file) {
  if (file.present_version() != file.status.version)
    refuse_data("{} has changed since it was opened; open it again", file.path.string());
}

/// Throws about the first that has changed. Thousands take as long as a GPU does for their planes.
void require_unchanged(std::span<const InputFile* const> files) {
  constexpr std::size_t files_of_a_task = 64;
  std::vector<char> is_unchanged(files.size());
  const auto check = [&](const tbb::blocked_range<std::size_t>& some) {
    for (std::size_t i = some.begin(); i < some.end(); ++i) {
      const std::optional<FileStatus> now = status_of(files[i]->path);
      is_unchanged[i] = static_cast<char>(now && now->version == files[i]->status.version);
    }
  };
  if (files.size() > files_of_a_task)
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, files.size(), files_of_a_task), check);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (is_unchanged[i] == 0 || !files[i]->reader->companions.empty()) require_unchanged(*files[i]);
  }
}

template <class Sample>
class CatalogSource final : public Source, private detail::Storage {
 public:
  CatalogSource(std::shared_ptr<const Catalog> catalog, std::vector<std::size_t> chosen,
                const SourceOptions& options)
      : Source(dtype_of<Sample>, catalog->lengths(chosen)),
        catalog_(std::move(catalog)),
        chosen_(std::move(chosen)),
        options_(options) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    const std::size_t count = to.size() / sizeof(Sample);
    if (item >= lengths().count() || first > lengths()[item] || count > lengths()[item] - first)
      refuse_usage("there are no {} samples from {} on in signal {}", count, first, item);
    if (to.empty()) return;
    const PartOf<Sample> part{entry(item).row, first, as_samples(to)};
    read_file(entry(item).file, std::span(&part, 1));
  }

  /// Opens each file once for all of its signals that follow one another.
  void read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to) override {
    const std::size_t end = first_item + count;
    std::span<Sample> rest = as_samples(to);
    if (first_item > end || end > lengths().count() ||
        rest.size() != lengths().start(end) - lengths().start(first_item))
      refuse_usage("there are no {} signals of {} samples from {} on", count, rest.size(),
                   first_item);
    std::vector<PartOf<Sample>> parts;
    for (std::size_t item = first_item; item < end; ++item) {
      const auto [file, row] = entry(item);
      parts.push_back({row, 0, rest.first(lengths()[item])});
      rest = rest.subspan(lengths()[item]);
      if (item + 1 < end && entry(item + 1).file == file && entry(item + 1).row > row) continue;
      read_file(file, parts);
      parts.clear();
    }
  }

  [[nodiscard]] const detail::Storage* storage() const override { return this; }

 private:
  [[nodiscard]] std::optional<detail::StoredSignal> of(std::size_t item,
                                                       Backend backend) const override {
    const auto [file, row] = entry(item);
    const Reader& reader = *catalog_->files()[file].reader;
    std::optional<detail::StoredSignal> own = reader.stored(row);
    // On the host, libFLAC is quicker than the decoder that is made for a GPU.
    if (!own || (own->flac != nullptr && backend == Backend::host) ||
        reader.is_complex(row) != (dtype().kind == DType::Kind::complex)) {
      return std::nullopt;
    }
    own->file = file;
    if (options_.takes_pcm && reader.unscaled_integers(row)) own->format = as_pcm(own->format);
    return own;
  }

  void with_file(std::size_t index, const std::function<void(const Bytes&)>& read) const override {
    const InputFile& file = catalog_->files()[index];
    const std::vector<std::filesystem::path>& others = file.reader->companions;
    if_unchanged(file, [&] {
      read(OpenFile(Location(others.empty() ? file.path : others.back(), file.system)));
    });
  }

  /// It is checked after the read, so that a change during that counts too.
  template <class Read>
  void if_unchanged(const InputFile& file, const Read& read) const {
    try {
      read();
    } catch (const Error&) {
      if (options_.checks_files) require_unchanged(file);
      throw;
    }
    if (options_.checks_files) require_unchanged(file);
  }

  static std::span<Sample> as_samples(std::span<std::byte> bytes) {
    return {reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
  }

  [[nodiscard]] Catalog::Entry entry(std::size_t item) const {
    return catalog_->signals()[chosen_[item]];
  }

  void read_file(std::size_t index, std::span<const PartOf<Sample>> parts) const {
    const InputFile& file = catalog_->files()[index];
    if_unchanged(file, [&] { decode_parts(*file.reader, parts); });
    if constexpr (!std::is_integral_v<Sample>) {
      if (!options_.takes_pcm) return;
      for (const PartOf<Sample>& part : parts) {
        if (const auto stored = file.reader->unscaled_integers(part.signal))
          scale_as_pcm(*stored, part.to);
      }
    }
  }

  std::shared_ptr<const Catalog> catalog_;
  std::vector<std::size_t> chosen_;
  SourceOptions options_;
};

}  // namespace

std::shared_ptr<Source> source_of(std::shared_ptr<const Catalog> catalog,
                                  std::vector<std::size_t> chosen, const SourceOptions& options) {
  bool is_complex = false;
  bool is_wide = false;
  bool is_int16 = !chosen.empty();
  std::vector<const InputFile*> files;
  for (const std::size_t signal : chosen) {
    const InputFile& file = catalog->file_of(signal);
    if (files.empty() || files.back() != &file) files.push_back(&file);
    is_complex = is_complex || catalog->is_complex(signal);
    is_wide = is_wide || file.reader->is_wide;
    is_int16 = is_int16 && file.reader->is_int16;
  }
  if (options.checks_files) require_unchanged(files);
  const auto make = [&]<class Sample>(Sample /*type*/) -> std::shared_ptr<Source> {
    return std::make_shared<CatalogSource<Sample>>(std::move(catalog), std::move(chosen), options);
  };
  if (is_complex) return make(std::complex<float>());
  if (options.keeps_type && is_wide) return make(double{});
  if (options.keeps_type && is_int16) return make(std::int16_t{});
  return make(float{});
}

}  // namespace planeflow::datasets
