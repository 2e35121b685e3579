// Samples without a header.

#include "readers/radio/raw.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

std::size_t raw_frames(const std::filesystem::path& path, const RawLayout& layout,
                       std::size_t bytes) {
  const std::size_t frames = bytes / layout.frame_bytes();
  if (frames == 0) refuse_data("{} holds no sample", path.string());
  if (frames > longest_signal)
    refuse_data("{} passes the limit of {} samples in a signal", path.string(), longest_signal);
  return frames;
}

RawLayout layout_of_flags(const Inputs& inputs) {
  std::optional<RawLayout> layout = RawLayout::of_type(inputs.raw);
  if (!layout) {
    refuse_usage(
        "`raw` is {:?}; allowed: a type such as int16, uint8, float32 or complex64, or one of "
        "SigMF's, such as cu8, ci16 or ri16_be",
        inputs.raw);
  }
  layout->channels = inputs.raw_channels;
  if (layout->channels >= 1 && layout->channels <= RawLayout::most_channels) return *layout;
  refuse_usage("`raw_channels` is {}; allowed: 1 to {}", layout->channels,
               RawLayout::most_channels);
}

/// A file that is plainly of this kind, when its type is not given.
std::unique_ptr<Reader> open_untyped(const Location& path, const Inputs& inputs) {
  if (is_text(first_bytes(OpenFile(path)))) return open_table(path, inputs);
  throw NeedsFlag(fmt::format("{} has no header; give the type of its samples, as with `raw=int16`",
                              path.string()));
}

}  // namespace

std::optional<RawLayout> RawLayout::of_type(std::string_view name) {
  using Kind = DType::Kind;
  struct Type {
    std::string_view sigmf;
    std::string_view numpy;
    DType dtype;
  };
  constexpr std::array<Type, 8> types{{{"i8", "int8", {Kind::signed_integer, 1}},
                                       {"u8", "uint8", {Kind::unsigned_integer, 1}},
                                       {"i16", "int16", {Kind::signed_integer, 2}},
                                       {"u16", "uint16", {Kind::unsigned_integer, 2}},
                                       {"i32", "int32", {Kind::signed_integer, 4}},
                                       {"u32", "uint32", {Kind::unsigned_integer, 4}},
                                       {"f32", "float32", {Kind::floating, 4}},
                                       {"f64", "float64", {Kind::floating, 8}}}};
  const bool big_endian = name.ends_with("_be");
  if (big_endian || name.ends_with("_le")) name.remove_suffix(3);
  if (name == "complex64") name = "cf32";
  if (name == "complex128") name = "cf64";
  const bool is_complex = name.starts_with('c');
  const bool is_sigmf = is_complex || name.starts_with('r');
  const auto* const type = is_sigmf ? std::ranges::find(types, name.substr(1), &Type::sigmf)
                                    : std::ranges::find(types, name, &Type::numpy);
  if (type == types.end()) return std::nullopt;
  SampleFormat format{type->dtype, big_endian};
  if (format.dtype.kind != Kind::floating)
    format.scale = std::ldexp(1.0, 1 - 8 * static_cast<int>(format.dtype.bytes));
  if (format.dtype.kind == Kind::unsigned_integer) format.offset = -1;
  return RawLayout{format, is_complex};
}

RawReader::RawReader(const std::filesystem::path& path, const RawLayout& layout, std::size_t bytes,
                     std::function<ReadBytes()> open, std::optional<std::size_t> offset,
                     std::vector<Recording> recordings)
    : layout_(layout),
      offset_(offset),
      recordings_(std::move(recordings)),
      numbers_(path,
               plain_array({raw_frames(path, layout, bytes), layout.numbers()}, false,
                           layout.format, std::move(open)),
               0) {
  if (recordings_.size() > most_signals / layout.channels)
    refuse_data("{} passes the limit of {} signals", path.string(), most_signals);
  for (std::size_t next = 1; next <= recordings_.size(); ++next) {
    const std::size_t end =
        next < recordings_.size() ? recordings_[next].first : bytes / layout.frame_bytes();
    lengths.insert(lengths.end(), layout.channels, end - recordings_[next - 1].first);
  }
  has_channels = layout.channels > 1;
  const DType type = layout.format.dtype;
  is_pcm = type.kind != DType::Kind::floating;
  is_wide = !layout.is_complex && type.bytes >= sizeof(float) && type != dtype_of<float>;
  may_have_nan = !layout.is_complex && !is_pcm;
  if (const std::size_t rest = bytes % layout.frame_bytes(); rest > 0) {
    warnings.push_back(fmt::format(
        "{} ends with {} of a sample, which are left out; its type or its channels may be wrong",
        path.string(), counted(rest, "byte")));
  }
}

void RawReader::read_complex(std::span<const ComplexPart> parts) const {
  constexpr std::size_t batch = 65'536;
  std::vector<float> real;
  std::vector<float> imaginary;
  for (const ComplexPart& part : parts) {
    for (std::size_t done = 0; done < part.to.size(); done += batch) {
      real.resize(std::min(batch, part.to.size() - done));
      imaginary.resize(real.size());
      const std::size_t first = first_frame(part.signal) + part.first + done;
      numbers_.read<float>(std::array{SignalPart{2 * channel(part.signal), first, real},
                                      SignalPart{2 * channel(part.signal) + 1, first, imaginary}});
      for (std::size_t i = 0; i < real.size(); ++i) part.to[done + i] = {real[i], imaginary[i]};
    }
  }
}

std::optional<detail::StoredSignal> RawReader::stored(std::size_t signal) const {
  if (!offset_) return std::nullopt;
  const std::size_t pitch = layout_.frame_bytes();
  return detail::StoredSignal{
      .format = layout_.format,
      .offset = *offset_ + first_frame(signal) * pitch + channel(signal) * pitch / layout_.channels,
      .run = layout_.numbers() / layout_.channels,
      .pitch = pitch};
}

std::string RawReader::place(std::size_t signal) const {
  std::string within = has_channels ? fmt::format("channel {}", channel(signal)) : "";
  if (recordings_.size() == 1) return within;
  return fmt::format("recording {}{}{}", signal / layout_.channels, has_channels ? ", " : "",
                     within);
}

Metadata RawReader::metadata(std::size_t signal) const {
  Metadata stated = recordings_[signal / layout_.channels].metadata;
  stated.recording = signal / layout_.channels;
  stated.scale = layout_.format.scale;
  stated.offset = layout_.format.offset;
  return stated;
}

std::unique_ptr<Reader> open_raw(const Location& path, const Inputs& inputs) {
  const RawLayout layout = layout_of_flags(inputs);
  return std::make_unique<RawReader>(
      path, layout, OpenFile(path).size(), [path] { return bytes_of_file(path, 0); }, 0,
      std::vector<RawReader::Recording>(1));
}

Format raw_format() {
  return {.extensions = {},
          .open = open_untyped,
          .named_extensions = {".raw", ".bin", ".dat", ".pcm", ".iq", ".cfile", ".cu8", ".cs8",
                               ".cs16", ".sc16", ".cf32", ".fc32", ".s16", ".i16", ".f32", ".f64"}};
}

}  // namespace planeflow::datasets
