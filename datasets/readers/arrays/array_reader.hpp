#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "readers/arrays/array_layout.hpp"
#include "readers/arrays/array_signals.hpp"

namespace planeflow::datasets {

/// The signals of one or more arrays in a file, whatever its format.
class ArrayReader final : public Reader {
 public:
  /// Appends an array's signals. `name` is empty if the format has no names.
  void add(const std::filesystem::path& path, const std::string& name, StoredArray array,
           const Inputs& inputs);

  void read(std::span<const SignalPart> parts) const override { read_parts(parts); }
  void read_wide(std::span<const WidePart> parts) const override { read_parts(parts); }
  void read_complex(std::span<const ComplexPart> parts) const override { read_parts(parts); }
  [[nodiscard]] bool is_complex(std::size_t signal) const override {
    return array_of(signal).is_complex;
  }
  [[nodiscard]] std::string place(std::size_t signal) const override;
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return array_of(signal).name;
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override;
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    return array_of(signal).sample_rate;
  }

 private:
  struct Array {
    std::string name;
    std::size_t first_signal;
    ArrayLayout layout;
    std::optional<double> sample_rate;
    bool is_complex;
    std::unique_ptr<const ArraySignals> signals;
  };

  [[nodiscard]] const Array& array_of(std::size_t signal) const;
  template <class Sample>
  void read_parts(std::span<const PartOf<Sample>> parts) const {
    while (!parts.empty()) {
      const Array& array = array_of(parts.front().signal);
      std::size_t count = 1;
      const std::size_t end = array.first_signal + array.layout.signals();
      while (count < parts.size() && parts[count].signal < end) ++count;
      array.signals->read(parts.first(count), array.first_signal);
      parts = parts.subspan(count);
    }
  }

  std::vector<Array> arrays_;
};

}  // namespace planeflow::datasets
