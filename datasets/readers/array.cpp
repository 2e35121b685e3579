// A .npy file: one signal, or one signal a row.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/detail/sizes.hpp>
#include "readers/reader.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

using detail::NpyReader;

/// The most elements in a buffer of this file's own.
constexpr std::size_t batch = detail::MiB;

template <class T>
void read_into(const NpyReader& reader, std::size_t first, std::span<T> to) {
  reader.read(first, dtype_of<T>, std::as_writable_bytes(to));
}

class ArrayReader final : public Reader {
 public:
  ArrayReader(const std::filesystem::path& path, const Inputs& inputs) : path_(path) {
    const NpyReader reader(path);
    shape_ = reader.header().shape;
    const auto refuse = [&](const std::string& cause) {
      refuse_data("{} has shape ({}): {}", path.string(), fmt::join(shape_, ", "), cause);
    };
    if (shape_.empty() || shape_.size() > 2)
      refuse("an input has one axis, or two with a signal in each row");
    is_wide =
        reader.header().type.bytes >= sizeof(float) && reader.header().type != dtype_of<float>;
    has_columns = shape_.size() == 2;
    skip_ = has_columns ? inputs.skip_columns : 0;
    const std::size_t rows = has_columns ? shape_.front() : 1;
    if (rows == 0 || width() == 0) refuse("it is empty");
    if (width() <= skip_) refuse(fmt::format("--skip-columns {} leaves nothing", skip_));
    if (rows > most_signals) refuse(fmt::format("the limit is {} signals", most_signals));
    if (width() > longest_signal)
      refuse(fmt::format("the limit is {} samples in a signal", longest_signal));
    lengths.assign(rows, width() - skip_);
    if (inputs.trim_nan) trim(reader);
  }

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }

  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    const NpyReader reader(path_);
    require_same(reader);
    const auto start = [this](const PartOf<Sample>& each) {
      return each.signal * width() + skip_ + each.first;
    };
    // Short rows are read together: in Fortran order, each would take a pass over the whole file.
    const std::size_t rows_per_read = std::max<std::size_t>(batch / width(), 1);
    std::vector<Sample> buffer;
    for (std::size_t done = 0; done < parts.size(); done += rows_per_read) {
      const auto some = parts.subspan(done, std::min(rows_per_read, parts.size() - done));
      if (some.size() == 1) {
        read_into(reader, start(some[0]), some[0].to);
        continue;
      }
      buffer.resize(start(some.back()) + some.back().to.size() - start(some[0]));
      read_into(reader, start(some[0]), std::span(buffer));
      for (const PartOf<Sample>& each : some) {
        std::copy_n(buffer.data() + (start(each) - start(some[0])), each.to.size(), each.to.data());
      }
    }
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return has_columns ? fmt::format("row {}", signal) : "";
  }

  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    if (skip_ == 0) return {};
    const NpyReader reader(path_);
    require_same(reader);
    const bool is_float32 = reader.header().type == dtype_of<float>;
    std::vector<std::vector<std::string>> all(lengths.size());
    std::vector<double> values(skip_);
    for (std::size_t row = 0; row < all.size(); ++row) {
      read_into(reader, row * width(), std::span(values));
      for (const double value : values) {
        all[row].push_back(is_float32 ? fmt::to_string(static_cast<float>(value))
                                      : fmt::to_string(value));
      }
    }
    return all;
  }

 private:
  [[nodiscard]] std::size_t width() const { return shape_.back(); }

  void require_same(const NpyReader& reader) const {
    if (reader.header().shape != shape_)
      refuse_data("{} has changed during the run", path_.string());
  }

  void trim(const NpyReader& reader) {
    const std::size_t total = lengths.size() * width();
    std::ranges::fill(lengths, 0);
    std::vector<float> buffer;
    for (std::size_t first = 0; first < total; first += batch) {
      buffer.resize(std::min(batch, total - first));
      read_into(reader, first, std::span(buffer));
      std::size_t row = first / width();
      std::size_t column = first % width();
      for (const float value : buffer) {
        if (column >= skip_ && !std::isnan(value)) lengths[row] = column - skip_ + 1;
        if (++column < width()) continue;
        column = 0;
        ++row;
      }
    }
  }

  std::filesystem::path path_;
  std::vector<std::size_t> shape_;
  std::size_t skip_ = 0;
};

}  // namespace

Format array_format() {
  return {.extensions = {".npy"}, .open = open_with<ArrayReader>, .named_extensions = {".npz"}};
}

}  // namespace planeflow::datasets
