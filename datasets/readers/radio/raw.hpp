#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/arrays/array_signals.hpp"

namespace planeflow::datasets {

/// How samples lie in a file without a header: frames, each with a sample of every channel.
struct RawLayout {
  static constexpr std::size_t most_channels = 65'536;

  SampleFormat format{};
  /// Whether a sample is two numbers, the real part first.
  bool is_complex = false;
  std::size_t channels = 1;

  /// One channel of a type with NumPy's name, such as "int16", or with SigMF's, such as "ci16_le".
  static std::optional<RawLayout> of_type(std::string_view name);

  [[nodiscard]] std::size_t numbers() const { return channels * (is_complex ? 2 : 1); }
  [[nodiscard]] std::size_t frame_bytes() const { return numbers() * format.dtype.bytes; }
};

/// One signal for each channel of each recording. Integers come scaled to -1..1, as in audio.
class RawReader : public Reader {
 public:
  /// A recording lasts up to the next one's first frame.
  struct Recording {
    std::size_t first = 0;
    Metadata metadata{};
  };

  /// `open` gives the `bytes` of samples in `path`. If they have no gaps, they start at `offset`.
  RawReader(const std::filesystem::path& path, const RawLayout& layout, std::size_t bytes,
            std::function<ReadBytes()> open, std::optional<std::size_t> offset,
            std::vector<Recording> recordings);

  void read(std::span<const SignalPart> parts) const override { read_real(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_real(parts); }
  void read_complex(std::span<const ComplexPart> parts) const override;
  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override;
  [[nodiscard]] bool is_complex(std::size_t /*signal*/) const override {
    return layout_.is_complex;
  }
  [[nodiscard]] std::string place(std::size_t signal) const override;
  [[nodiscard]] std::size_t channel(std::size_t signal) const override {
    return signal % layout_.channels;
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override;

 protected:
  [[nodiscard]] const std::vector<Recording>& recordings() const { return recordings_; }

 private:
  [[nodiscard]] std::size_t first_frame(std::size_t signal) const {
    return recordings_[signal / layout_.channels].first;
  }
  template <class Sample>
  void read_real(std::span<const PartOf<Sample>> parts) const {
    std::vector<PartOf<Sample>> in_file;
    for (const PartOf<Sample>& part : parts)
      in_file.push_back({channel(part.signal), first_frame(part.signal) + part.first, part.to});
    numbers_.read<Sample>(in_file);
  }

  RawLayout layout_;
  std::optional<std::size_t> offset_;
  std::vector<Recording> recordings_;
  /// A signal for each number of a frame.
  ArraySignals numbers_;
};

/// As `Inputs::raw` says.
std::unique_ptr<Reader> open_raw(const Location& path, const Inputs& inputs);

}  // namespace planeflow::datasets
