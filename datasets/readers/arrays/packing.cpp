#include "readers/arrays/packing.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace planeflow::datasets {
namespace {

struct Unpacker {
  /// A negative number of an unsigned type has wrapped.
  [[nodiscard]] double unwrapped(double stored) const {
    return stored < 0 ? stored + wrap : stored;
  }

  template <class To>
  void apply(const ArrayBox& box, std::span<const double> stored, std::span<To> to) const {
    // So many elements in a row belong to one channel.
    std::size_t run = 1;
    for (std::size_t axis = channel_axis + 1; axis < box.count.size(); ++axis)
      run *= box.count[axis];
    for (std::size_t i = 0; i < to.size(); ++i) {
      double scale = packing.scale;
      if (!packing.channel_scales.empty()) {
        scale *=
            packing.channel_scales[box.start[channel_axis] + i / run % box.count[channel_axis]];
      }
      const double number = unwrapped(stored[i]);
      const bool is_missing = number < packing.least || number > packing.most ||
                              std::ranges::count(packing.missing, number) > 0;
      to[i] = is_missing ? NAN : static_cast<To>(number * scale + packing.offset);
    }
  }

  Packing packing;
  std::size_t channel_axis;
  double wrap;
};

}  // namespace

void unpack(StoredArray& array, Packing packing) {
  // Such an array needs nothing, or is refused by its layout.
  if (packing == Packing() || array.shape.size() > FileIndex().size()) return;
  array.metadata.scale = packing.scale;
  array.metadata.offset = packing.offset;
  array.channel_scales = packing.channel_scales;
  array.is_scaled = packing.scale != 1 || packing.offset != 0 || !packing.channel_scales.empty();
  array.has_missing = array.has_missing || !packing.missing.empty() ||
                      std::isfinite(packing.least) || std::isfinite(packing.most);
  const bool wraps = packing.is_unsigned && array.type.kind == DType::Kind::signed_integer;
  if (wraps) array.type.kind = DType::Kind::unsigned_integer;
  if (array.has_missing) array.plain.reset();
  if (array.plain)
    array.plain->format = {array.type, array.plain->format.swapped, packing.scale, packing.offset};
  const std::size_t channel_axis = packing.channel_scales.empty() ? 2 : array.file_axis(1);
  const auto own = std::make_shared<Unpacker>(
      Unpacker{std::move(packing), channel_axis,
               wraps ? std::ldexp(1.0, 8 * static_cast<int>(array.type.bytes)) : 0});
  for (double& number : own->packing.missing) number = own->unwrapped(number);
  for (double* limit : {&own->packing.least, &own->packing.most}) *limit = own->unwrapped(*limit);
  array.open = [own, open = std::move(array.open)]() -> ReadBox {
    return [own, read = open()](const ArrayBox& box, Samples samples) {
      // float32 could not tell a fill value from its neighbours.
      const auto buffer = std::make_unique_for_overwrite<double[]>(box.size());
      const std::span stored(buffer.get(), box.size());
      read(box, stored);
      if (const auto* wide = std::get_if<std::span<double>>(&samples))
        return own->apply(box, stored, *wide);
      own->apply(box, stored, std::get<std::span<float>>(samples));
    };
  };
}

}  // namespace planeflow::datasets
