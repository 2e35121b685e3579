#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "readers/arrays/array_signals.hpp"

namespace planeflow::datasets {

/// How samples lie in a file without a header: frames, each with a sample of every channel.
struct RawLayout {
  static constexpr std::size_t most_channels = 65'536;

  Encoding encoding{};
  /// Whether a sample is two numbers, the real part first.
  bool is_complex = false;
  std::size_t channels = 1;

  /// One channel of a type with NumPy's name, such as "int16", or with SigMF's, such as "ci16_le".
  static std::optional<RawLayout> of_type(std::string_view name);

  [[nodiscard]] std::size_t numbers() const { return channels * (is_complex ? 2 : 1); }
  [[nodiscard]] std::size_t frame_bytes() const { return numbers() * encoding.type.bytes; }
};

/// One signal a channel. Integers come scaled to -1..1, as in audio.
class RawReader : public Reader {
 public:
  /// `open` gives the `bytes` of samples in `path`.
  RawReader(const std::filesystem::path& path, const RawLayout& layout, std::size_t bytes,
            std::function<ReadBytes()> open);

  void read(std::span<const SignalPart> parts) const override { numbers_.read(parts); }
  void read_wide(std::span<const WidePart> parts) const override { numbers_.read(parts); }
  void read_complex(std::span<const ComplexPart> parts) const override;
  [[nodiscard]] bool is_complex(std::size_t /*signal*/) const override { return is_complex_; }
  [[nodiscard]] std::string place(std::size_t signal) const override;

 private:
  bool is_complex_;
  /// A signal for each number of a frame.
  ArraySignals numbers_;
};

/// As `Inputs::raw` says.
std::unique_ptr<Reader> open_raw(const std::filesystem::path& path, const Inputs& inputs);

}  // namespace planeflow::datasets
