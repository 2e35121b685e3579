#include "readers/arrays/array_reader.hpp"

#include <algorithm>
#include <iterator>

namespace planeflow::datasets {

void ArrayReader::add(const std::filesystem::path& path, const std::string& name, StoredArray array,
                      const Inputs& inputs) {
  const ArrayLayout layout(path.string() + (name.empty() ? "" : ", " + name), array.shape, inputs);
  const std::size_t first_signal = lengths.size();
  layout.add_to(*this);
  const bool complex = array.type.kind == DType::Kind::complex;
  is_wide =
      is_wide || (!complex && array.type.bytes >= sizeof(float) && array.type != dtype_of<float>);
  may_have_nan = may_have_nan || array.type.kind == DType::Kind::floating;
  const std::optional<double> rate = array.sample_rate;
  arrays_.push_back({name, first_signal, layout, rate, complex,
                     std::make_unique<ArraySignals>(path, std::move(array), layout.time_axis())});
}

const ArrayReader::Array& ArrayReader::array_of(std::size_t signal) const {
  return *std::prev(std::ranges::upper_bound(arrays_, signal, {}, &Array::first_signal));
}

std::string ArrayReader::place(std::size_t signal) const {
  const Array& array = array_of(signal);
  std::string within = array.layout.place(signal - array.first_signal);
  if (array.name.empty()) return within;
  return array.layout.signals() == 1 ? array.name : array.name + ", " + within;
}

std::size_t ArrayReader::channel(std::size_t signal) const {
  const Array& array = array_of(signal);
  return array.layout.channel(signal - array.first_signal);
}

}  // namespace planeflow::datasets
