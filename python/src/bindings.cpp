// Arrays as the bindings of a job, and memory as arrays.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <limits>

#include <planeflow/any_binding.hpp>
#include <planeflow/host_pool.hpp>
#include <planeflow/machine.hpp>
#include <planeflow/strided.hpp>
#include <planeflow/time_axis.hpp>

#include "parts.hpp"

namespace planeflow::python {
namespace {

using Address = std::uintptr_t;
using Bytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;
using Description = std::tuple<Address, std::string_view, bool, std::vector<std::size_t>,
                               std::vector<std::ptrdiff_t>>;

template <class T = std::byte>
T* at(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

AnyBinding strided(const std::vector<Description>& descriptions, std::string_view dtype) {
  std::vector<StridedArray> arrays;
  for (const auto& [address, type, swapped, shape, strides] : descriptions) {
    arrays.push_back({at(address), DType::parse(type), swapped, shape, strides});
  }
  return input(strided_source(std::move(arrays), DType::parse(dtype)));
}

/// What is subtracted from an array's integers, and the factor that then makes them -1 to 1.
using PcmScale = std::pair<double, double>;

/// The signals of some arrays, each array's with a scale of its own.
class PcmSource final : public Source {
 public:
  PcmSource(std::shared_ptr<Source> values, Lengths signals_by_array, std::vector<PcmScale> scales)
      : Source(values->dtype(), values->lengths()),
        values_(std::move(values)),
        signals_by_array_(std::move(signals_by_array)),
        scales_(std::move(scales)) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    values_->read(item, first, to);
    const PcmScale& scale = scales_[signals_by_array_.item_at(item)];
    dtype() == dtype_of<float> ? apply<float>(scale, to) : apply<double>(scale, to);
  }

 private:
  template <class Real>
  static void apply(const PcmScale& scale, std::span<std::byte> bytes) {
    const auto zero = static_cast<Real>(scale.first);
    const auto factor = static_cast<Real>(scale.second);
    for (Real& each : std::span(reinterpret_cast<Real*>(bytes.data()), bytes.size() / sizeof(Real)))
      each = (each - zero) * factor;
  }

  std::shared_ptr<Source> values_;
  Lengths signals_by_array_;
  std::vector<PcmScale> scales_;
};

AnyBinding as_pcm(const AnyBinding& values, const Lengths& signals_by_array,
                  const std::vector<PcmScale>& scales) {
  return input(std::make_shared<PcmSource>(values.source(), signals_by_array, scales));
}

AnyBinding planes(Address address, std::string_view dtype, std::size_t size) {
  if (dtype == "float32") return output(std::span(at<float>(address), size));
  if (dtype == "complex64") return output(std::span(at<float>(address), 2 * size));
  if (dtype == "float16") return output(std::span(at<Float16>(address), size));
  return output(std::span(at<std::uint8_t>(address), size));
}

/// A NaN wins a comparison, as in NumPy.
template <class T>
AnyBinding reduction_of(Address address, std::size_t size, std::string_view operation) {
  using Limits = std::numeric_limits<T>;
  const std::span<T> result(at<T>(address), size);
  if (operation == "sum") return accumulate(result);
  const T most = Limits::has_infinity ? Limits::infinity() : Limits::max();
  const T least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  return accumulate(result, operation == "min" ? most : least,
                    [is_min = operation == "min"](T a, T b) {
                      return std::isnan(a) || (is_min ? a < b : a > b) ? a : b;
                    });
}

AnyBinding reduction(Address address, std::string_view dtype, std::size_t size,
                     std::string_view operation) {
  if (dtype == "float32") return reduction_of<float>(address, size, operation);
  if (dtype == "float64") return reduction_of<double>(address, size, operation);
  return reduction_of<std::int64_t>(address, size, operation);
}

nb::ndarray<nb::memview, std::uint8_t, nb::ndim<1>> lend(HostPool& pool, std::size_t size) {
  using Loan = HostArray<std::uint8_t>;
  std::unique_ptr<Loan> loan;
  {
    const WithoutGil pinning_takes_long;
    loan = std::make_unique<Loan>(pool.lend<std::uint8_t>(size));
  }
  const nb::capsule owner(loan.get(), [](void* own) noexcept { delete static_cast<Loan*>(own); });
  return {loan.release()->data(), {size}, owner};
}

}  // namespace

void add_bindings(nb::module_& core) {
  nb::class_<Lengths>(core, "Lengths")
      .def(nb::init<std::size_t, std::size_t>())
      .def(nb::init<const std::vector<std::size_t>&>());

  nb::class_<AnyBinding>(core, "Binding")
      .def_static("input",
                  [](Address address, std::string_view dtype, const Lengths& lengths) {
                    return AnyBinding::input(at(address), DType::parse(dtype), lengths);
                  })
      .def_static("output",
                  [](Address address, std::string_view dtype, const Lengths& lengths) {
                    return AnyBinding::output(at(address), DType::parse(dtype), lengths);
                  })
      .def_static("strided", strided)
      .def_static("planes", planes)
      .def_static("reduction", reduction)
      .def("dtype", [](const AnyBinding& self) { return self.dtype().name(); })
      .def("as_pcm", as_pcm)
      .def("halo", [](const AnyBinding& self, std::size_t before, std::size_t after,
                      int edge) { return self.halo(before, after, static_cast<Edge>(edge)); })
      .def("per", &AnyBinding::per)
      .def("extent", [](const AnyBinding& self) {
        const Lengths lengths = self.lengths();
        return std::tuple(lengths.total(), lengths.longest());
      });

  nb::class_<HostPool>(core, "HostPool")
      .def(nb::init<std::size_t, std::size_t>())
      .def("lend", lend)
      .def("clear", &HostPool::clear, ReleaseGil())
      .def("kept_bytes", &HostPool::kept_bytes)
      .def("pinned_bytes", &HostPool::pinned_bytes);

  core.def("usable_memory", usable_memory);
  core.def("looks_transposed",
           [](const std::vector<std::size_t>& shape) { return datasets::looks_transposed(shape); });
  core.def(
      "address",
      [](const nb::ndarray<nb::ro, nb::c_contig>& exported) {
        return reinterpret_cast<Address>(exported.data());
      },
      nb::arg().noconvert());
  core.def(
      "view",
      [](Address address, std::size_t size) { return Bytes(at(address), {size}, nb::handle()); },
      nb::rv_policy::reference);
}

}  // namespace planeflow::python
