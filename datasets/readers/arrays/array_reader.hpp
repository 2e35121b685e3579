#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "readers/arrays/array_layout.hpp"
#include "readers/arrays/array_signals.hpp"
#include "readers/arrays/time_coordinate.hpp"

namespace planeflow::datasets {

/// The signals of one or more arrays in a file, whatever its format.
class ArrayReader final : public Reader {
 public:
  /// Appends an array's signals. `name` is empty if the format has no names.
  void add(const std::filesystem::path& path, const std::string& name, StoredArray array,
           const Inputs& inputs);

  void read(std::span<const SignalPart> parts) const override;
  void read_wide(std::span<const WidePart> parts) const override;
  void read_complex(std::span<const ComplexPart> parts) const override;
  [[nodiscard]] std::optional<detail::StoredSignal> stored(std::size_t signal) const override;
  [[nodiscard]] bool is_complex(std::size_t signal) const override {
    return block_of(signal).array->is_complex;
  }
  [[nodiscard]] std::string place(std::size_t signal) const override;
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return block_of(signal).array->name;
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override;
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    return block_of(signal).recording.sample_rate;
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override;
  [[nodiscard]] std::optional<DType> unscaled_integers(std::size_t signal) const override {
    return block_of(signal).array->unscaled_integers;
  }

 private:
  struct Array {
    std::string name;
    ArrayLayout layout;
    bool is_complex = false;
    std::optional<DType> unscaled_integers{};
    std::vector<double> channel_scales{};
    std::size_t recordings = 1;
    std::unique_ptr<const ArraySignals> signals{};
  };
  /// The signals of one recording in an array.
  struct Block {
    std::size_t first_signal;
    std::shared_ptr<const Array> array;
    ArrayRecording recording;
  };

  [[nodiscard]] const Block& block_of(std::size_t signal) const;
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const;

  std::vector<Block> blocks_;
};

}  // namespace planeflow::datasets
